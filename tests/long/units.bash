# SPDX-License-Identifier: GPL-2.0-or-later
# This runs in the guest, in a directory with ./split. A boot is dear, so every check is tried.
set -euo pipefail
# shellcheck source=tests/long/systemd.bash
. "$(dirname "$0")/systemd.bash"

# A service runs split under the name in /etc/life, so that each of its lives can be told apart.
write_units() {
	mkdir /etc/lives
	for name in first second third one two; do
		ln -s "$PWD/split" /etc/lives/$name
	done
	echo first >/etc/life
	cat >/etc/systemd/system/web.service <<-'EOF'
		[Service]
		ExecStart=/bin/sh -c 'read -r name </etc/life; exec /etc/lives/$$name 1000000'
		Nice=19
		Restart=on-failure
	EOF
	cat >/etc/systemd/system/web-worker@.service <<-'EOF'
		[Service]
		ExecStart=/etc/lives/%i 1000000
		Nice=19
	EOF
	ln -s web.service /etc/systemd/system/www.service
}

# records NAMES OPTION...: whether operf samples just the threads with these names.
records() {
	operf --frequency=250 "${@:2}" && sampled "$1"
}

# sampled NAMES SPECIFICATION...: this leaves out what a service runs for a moment as it starts.
sampled() {
	local names

	names=$(opreport --format=folded "${@:2}" | cut -d';' -f1 | sort -u |
		grep -xE 'first|second|third|one|two' | xargs)
	[ "$names" = "$1" ] || ! echo "sampled '$names', not '$1'"
}

says() {
	"${@:2}" >said 2>&1 || true
	grep -e "$1" said || ! cat said
}

check() {
	echo "== $SECONDS s: $*"
	"$@" || { echo "FAILED: $*" && failed=1; }
}

live() {
	echo first >/etc/life
	inside systemctl restart web
}

# One new life comes from systemctl, and one from a crash.
restart_twice() {
	sleep 1
	echo second >/etc/life
	inside systemctl restart web
	until pgrep -x second; do sleep 0.2; done
	sleep 1
	echo third >/etc/life
	inside systemctl kill --signal=KILL web
	until pgrep -x third; do sleep 0.2; done
	sleep 1
}

make_writable /etc
write_units
boot_systemd
export init
export -f inside restart_twice
failed=0
cd /root

check says 'systemctl start web.service' operf --unit=web true
inside systemctl start web web-worker@one web-worker@two
check records first --unit=www --duration=1s
check records one --unit=web-worker@one sleep 1
check records 'one two' --unit=web-worker@ --source=perf --duration=1s
check records first --cgroup=/sys/fs/cgroup/system.slice/web.service --source=perf sleep 1
check records 'first one two' --system-wide sleep 1
check sampled first unit:web
check sampled two unit:web-worker@two.service
check says 'did you mean web.service' operf --unit=wed true
inside systemctl stop web-worker@two

for source in bpf perf module; do
	[ $source != module ] || modprobe oprofile
	live
	check records 'first second third' --source=$source --unit=web.service bash -c restart_twice
	check sampled 'first second third' unit:web.service
	check says '^cgroups_missed 0$' opreport --stats
done

opcontrol --unit=web --frequency=250 --start
check says '^Target: running' opcontrol --status
inside systemctl stop web
check says '^Target: gone' opcontrol --status
opcontrol --shutdown
[ $failed = 0 ]

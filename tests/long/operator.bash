# SPDX-License-Identifier: GPL-2.0-or-later
# This runs in the guest, in a directory with the packages and ./split.
# $1 is the kernel's build tree, and $2 the scripts' cache.
set -euxo pipefail
export PATH=/usr/sbin:/usr/bin
# shellcheck source=tests/long/systemd.bash
. "$(dirname "$0")/systemd.bash"

# check_service SOURCE
check_service() {
	inside systemctl start oprof
	inside ./split 3000
	inside opcontrol --dump
	inside systemctl reload oprof
	inside ./split 1000
	inside systemctl stop oprof
	[ "$(inside systemctl show -P Result oprof)" = success ]
	runuser -u reader -- opreport --stats >/tmp/stats
	grep -x "source $1" /tmp/stats
	# Only the BPF source counts the ticks that a guest misses while its host holds it up.
	[ "$1" = bpf ] && held_up=$(sed -n 's/^lost_other //p' /tmp/stats) || held_up=0
	grep -x "lost $held_up" /tmp/stats
	runuser -u reader -- opreport --format=folded comm:split | grep '^split;_start;.*;work;half '
	runuser -u reader -- opreport -l image:vmlinux | grep -E 'idle|halt'
	if runuser -u nobody -- opreport || grep -E 'warning|error' "$log" ||
		{ [ "$1" != bpf ] && grep 'lost:.*[1-9]' "$log"; }; then
		return 1
	fi
	opcontrol --reset
	rm "$log"
}

# The daemon looks for threads that are already blocked after it has given up its capabilities.
check_blocked_service() {
	inside sh -c 'sleep 1000 >/dev/null 2>&1 &'
	inside systemctl start oprof
	for _ in {1..30}; do
		inside opcontrol --dump
		! opreport --format=folded event:OFF_CPU | grep '^sleep;.*nanosleep.*\[sleep\] ' || break
	done | grep .
	inside systemctl stop oprof
	opreport --stats | grep -x 'source bpf'
	if grep -E 'warning|error' "$log"; then
		return 1
	fi
	opcontrol --reset
	rm "$log"
}

# The sender's unit must reach the server, and read the session, with the little that it is allowed.
check_sender() {
	local fleet url

	fleet=$(dirname "$0")/../../scripts/fleet
	export OPROF_BUILD=/usr/bin OPROF_CACHE=$1 OPROF_FLEET_DIR=/tmp/fleet
	make_writable "$1"
	url=$("$fleet" start)
	install -m 644 /tmp/fleet/certificate.pem /etc/oprof-fleet.pem
	install -m 600 /dev/stdin /etc/default/oprof-send <<-END
		OPROF_FLEET=https://sender@127.0.0.1:$((${url##*:} + 1))
		OPROF_FLEET_PASSWORD=$(</tmp/fleet/password)
		OPTIONS=--ca-file=/etc/oprof-fleet.pem --label=role=test --interval=5s
	END
	inside systemctl enable --now oprof-send
	inside systemctl start oprof
	inside ./split 2000
	inside systemctl stop oprof
	for _ in {1..60}; do
		! cmp <(opreport --format=folded) <(opreport --fleet="$url" --format=folded label:role=test) ||
			{ echo equal && break; }
		sleep 2
	done | grep -x equal
	opreport --fleet="$url" -l | grep half
	inside systemctl disable --now oprof-send
	[ "$(inside systemctl show -P Result oprof-send)" = success ]
	"$fleet" erase
	opcontrol --reset
	rm "$log"
}

log=/var/lib/oprofile/samples/oprofiled.log
modules=/lib/modules/$(uname -r)

make_writable /usr /etc /var/lib/dpkg /var/tmp
rm "$modules/oprofile.ko"
ln -s "$1" "$modules/build"
mkdir -p /boot
dpkg -i --force-depends dkms_*.deb oprof_*.deb oprof-dkms_*.deb
useradd --no-create-home --groups oprofile reader
boot_systemd
[ "$(inside systemctl is-enabled oprof)" = disabled ]

check_service bpf
check_sender "$2"
echo OPTIONS=--off-cpu >/etc/default/oprof
check_blocked_service
echo OPTIONS=--source=perf >/etc/default/oprof
check_service perf
rm /etc/default/oprof
opcontrol --init
modinfo -n oprofile | grep /updates/dkms/
check_service module
opcontrol --deinit

dpkg --purge oprof-dkms oprof
[ ! -e /usr/bin/oprofiled ] && [ ! -e "$modules/updates/dkms/oprofile.ko" ]

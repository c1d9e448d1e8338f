# SPDX-License-Identifier: GPL-2.0-or-later
# This runs in the guest, in a directory with the packages and ./split.
# $1 is the kernel's build tree.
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

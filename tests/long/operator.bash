# SPDX-License-Identifier: GPL-2.0-or-later
# This runs in the guest, in a directory with the packages and ./split.
# $1 is the kernel's build tree.
set -euxo pipefail
export PATH=/usr/sbin:/usr/bin

make_writable() {
	local dir

	modprobe overlay
	for dir; do
		mkdir -p "/run/layers$dir"/{upper,work}
		mount -t overlay none "$dir" \
			-o "lowerdir=$dir,upperdir=/run/layers$dir/upper,workdir=/run/layers$dir/work"
	done
}

# Runs a command on the machine that systemd sees.
inside() {
	nsenter --target "$init" --pid --mount --wd="$PWD" "$@"
}

boot_systemd() {
	: >/etc/fstab
	container=other unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=basic.target &
	until init=$(pgrep -P $!) && inside systemctl is-active basic.target; do
		sleep 1
	done
}

# check_service SOURCE
check_service() {
	inside systemctl start oprof
	inside ./split 3000
	inside opcontrol --dump
	inside systemctl reload oprof
	inside ./split 1000
	inside systemctl stop oprof
	[ "$(inside systemctl show -P Result oprof)" = success ]
	runuser -u reader -- opreport --stats | grep -x "source $1"
	runuser -u reader -- opreport --stats | grep -x "lost 0"
	runuser -u reader -- opreport --format=folded comm:split | grep '^split;_start;.*;work;half '
	runuser -u reader -- opreport -l image:vmlinux | grep -E 'idle|halt'
	if runuser -u nobody -- opreport || grep -E 'warning|error|lost:.*[1-9]' "$log"; then
		return 1
	fi
	opcontrol --reset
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

check_service perf
opcontrol --init
modinfo -n oprofile | grep /updates/dkms/
check_service module
opcontrol --deinit

dpkg --purge oprof-dkms oprof
[ ! -e /usr/bin/oprofiled ] && [ ! -e "$modules/updates/dkms/oprofile.ko" ]

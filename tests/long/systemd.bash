# SPDX-License-Identifier: GPL-2.0-or-later
# Runs systemd in a guest, in a pid namespace of its own.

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

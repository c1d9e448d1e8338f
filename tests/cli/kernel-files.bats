#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Where reports look for the files of a kernel that is no longer running.

load helpers
load reports

# kernel_file PATH BUILD: an ELF file with the ID that make_session gives to IMAGE#BUILD.
kernel_file() {
	mkdir -p "${1%/*}"
	echo 'void _start(void) {}' |
		gcc -g -nostdlib -static -Wl,--build-id="0x$2$2$2$2$2$2$2$2" -o "$1" -xc -
}

# The binaries that a report finds under ./root, without that prefix.
found() {
	opreport -lg --verbose=all --root=root 2>&1 |
		sed -n 's|^image .*: binary .*root\(/[^,]*\), debug file .*|\1|p' | sort | xargs
}

@test "vmlinux is looked for under the session's release, and another build is refused" {
	printf '%s\n' 'release 5.10-old' '9 vmlinux#a1!schedule' | make_session
	kernel_file "root/boot/vmlinux-$(uname -r)" b2
	for path in {,/usr/lib/debug}/{boot/vmlinux-5.10-old,lib/modules/5.10-old/{,build/}vmlinux}; do
		kernel_file "root$path" a1
		assert_equal "$(found)" "$path"
		kernel_file "root$path" b2
		assert_equal "$(found)" ''
	done
}

@test "a module is looked for under the session's release" {
	printf '%s\n' 'release 5.10-old' '9 module:some_fs#a1!read' | make_session
	kernel_file root/lib/modules/5.10-old/kernel/fs/some-fs.ko a1
	echo 'kernel/fs/some-fs.ko: kernel/lib/crc.ko' >root/lib/modules/5.10-old/modules.dep
	assert_equal "$(found)" /lib/modules/5.10-old/kernel/fs/some-fs.ko
}

@test "a session that spans an upgrade has the vmlinux of each release" {
	printf '%s\n' 'release 5.10-old' 'time 1000' '9 vmlinux#a1!schedule' | make_session
	printf '%s\n' 'release 5.15-new' 'time 2000' '9 vmlinux#b2!schedule' | make_session
	kernel_file root/boot/vmlinux-5.10-old a1
	kernel_file root/boot/vmlinux-5.15-new b2
	assert_equal "$(found)" '/boot/vmlinux-5.10-old /boot/vmlinux-5.15-new'
}

# SPDX-License-Identifier: GPL-2.0-or-later
# The driver by itself. The cases are in driver/*.c.
load helpers

setup() {
	common_setup
	modprobe oprofile
}

@test "the devices refuse misuse, and it changes nothing" {
	"$OPROF_BUILD/tests/guest/interface" devices
}

@test "the sysctls have their modes, defaults and ranges" {
	"$OPROF_BUILD/tests/guest/interface" sysctls
}

@test "samples hold the stack in use and no stray byte, and losses are counted" {
	"$OPROF_BUILD/tests/guest/interface" samples
}

@test "notes follow processes and code, and the hash map gives their paths" {
	"$OPROF_BUILD/tests/guest/interface" notes
}

@test "a probe bundle is taken whole, or refused with the entry to blame" {
	"$OPROF_BUILD/tests/guest/interface" bundles
}

# bats test_tags=long:6_1
@test "recipes give their words, and bad ones cost nothing more: on the driver" {
	"$OPROF_BUILD/tests/guest/recipes" module
	unshare -pf --mount-proc "$OPROF_BUILD/tests/guest/recipes" module '*child*'
}

# bats test_tags=long:6_12
@test "recipes give their words, and bad ones cost nothing more: on the bpf source" {
	"$OPROF_BUILD/tests/guest/recipes" bpf
	unshare -pf --mount-proc "$OPROF_BUILD/tests/guest/recipes" bpf '*child*'
}

@test "unloading leaves no node and no sysctl" {
	rmmod oprofile
	[ ! -e /dev/oprofile ]
	[ ! -e "$SYSCTL" ]
	assert_lacks "$(</proc/devices)" oprof
}

# bats test_tags=long:6_1
@test "a driver of another version is refused with the cure, or passed over with a warning" {
	modprobe oprofile
	echo 2 >version
	with_other_driver() {
		unshare -m sh -c "mount --bind version $SYSCTL/version && $*"
	}
	refuses 'interface version 2' with_other_driver operf --source=module true
	run --separate-stderr -0 with_other_driver operf true
	# shellcheck disable=SC2154 # bats sets stderr
	assert_contains "$stderr" 'interface version 2'
	assert_equal "$(stat_of source)" bpf
}

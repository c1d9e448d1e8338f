#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What only arm64 asks of the sources and of probes.
# bats file_tags=arm64

load helpers
load work

# Clearing a user's buffer is a leaf in assembly, whose caller only the link register knows.
check_kernel_leaf() {
	operf --frequency=500 dd if=/dev/zero of=/dev/null bs=64k count=30000 status=none
	folded_names >folded
	assert_at_least "$(percent_in folded ';vfs_read_\[k\];read_zero_\[k\];__arch_clear_user_\[k\]$' ';__arch_clear_user_\[k\]$')" 100
	assert_equal "$(count_in folded 'read_zero_.*read_zero_|vfs_read_.*vfs_read_|clear_user_\[k\];read_zero')" 0
}

check_32_bit_program() {
	operf --frequency=250 --off-cpu "$OPROF_BUILD/programs/busy-arm32"
	opreport --format=folded event:TIMER | sed -E 's/ \([^;()]*\)//g' >folded
	assert_at_least "$(count_in folded '^busy-arm32;\[truncated\];main.compute$')" 50
	assert_at_least "$(count_in folded '^busy-arm32;\[truncated\];[^;]*;el0t_32_sync_')" 5
	assert_equal "$(count_in folded '^busy-arm32;(\[truncated\];)?[^;[]+;[^;[]+(;|$)')" 0
	assert_equal "$(count_in folded '^busy-arm32;[^;[]+(;|$)')" 0
	assert_at_least "$(stat_of truncated_instruction_set event:TIMER)" 50
	folded_names event:OFF_CPU >blocked
	assert_at_least "$(count_in blocked '^busy-arm32;\[truncated\];runtime.usleep;el0t_32_sync_.*;schedule_')" 100000
	assert_equal "$(count_in blocked ';schedule_\[k\];schedule_')" 0
	refuses '32-bit Arm' operf --probe="$OPROF_BUILD/programs/busy-arm32:main.compute" true
}

# probed_calls FUNCTION: how many there were, and how many of those are untimed.
probed_calls() {
	opreport --probes | awk -v name="$1" '
		$1 == "calls" { for (i = 1; i <= NF; i++) if ($i == "untimed") column = i }
		$NF == name { calls += $1; untimed += $column } END { print calls + 0, untimed + 0 }'
}

check_authenticated_returns() {
	prebuilt probed-retaa
	objdump -d probed-retaa | grep -qw retaa
	operf --frequency=100 --probe='./probed-retaa:*nap' --probe=./probed-retaa:descend ./probed-retaa time
	assert_equal "$(probed_calls nap), $(probed_calls tail_nap), $(probed_calls descend)" '10 0, 10 0, 4 0'
}

# The resolver of strcmp's kin makes each address from two instructions.
check_chosen_functions() {
	operf --frequency=100 --probe=libc:strlen --probe=libc:memcpy --probe=libc:strdup ls / >/dev/null
	assert_matches "$(probed_calls strlen)" '^[1-9][0-9]+ 0$'
	assert_matches "$(probed_calls memcpy)" '^[1-9][0-9]+ 0$'
	# This one ends in a jump to memcpy's PLT entry.
	assert_matches "$(probed_calls strdup)" '^[1-9][0-9]* 0$'
}

check_all() {
	use_source "$1"
	check_kernel_leaf
	check_32_bit_program
	check_authenticated_returns
	check_chosen_functions
}

@test "module: a kernel leaf has its caller, 32-bit code is marked, and every return is seen" {
	check_all module
}

@test "bpf: a kernel leaf has its caller, 32-bit code is marked, and every return is seen" {
	check_all bpf
}

@test "perf: a kernel leaf has its caller, 32-bit code is marked, and every return is seen" {
	check_all perf
}

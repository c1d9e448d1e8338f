#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The cures that need the driver or a setting of the kernel's work when they are followed.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers

PARANOID=/proc/sys/kernel/perf_event_paranoid

setup() {
	common_setup
	WAS_PARANOID=$(<$PARANOID)
	prebuilt deep
}

teardown() {
	echo "$WAS_PARANOID" >$PARANOID
	guest_teardown
}

check_stack_size_cure() {
	operf --frequency=200 ./deep 300 500
	run -0 --separate-stderr opreport
	assert_contains "$stderr" 'a larger --stack-size, up to 2M'
	operf --frequency=200 --stack-size=2M --cpu-buffer-size=524288 --note-table-size=262144 \
		./deep 300 500
	assert_at_least "$(share_of ';main;descend;' --focus='^spin$')" 95
}

# bats test_tags=long:6_1, long:6_12
@test "a stack beyond perf_event's copy is cured by the BPF source, and then by --stack-size" {
	operf --frequency=200 --source=perf ./deep 300 500
	run -0 --separate-stderr opreport
	assert_contains "$stderr" '--source=bpf'
	use_source bpf
	check_stack_size_cure
}

# bats test_tags=long:6_12
@test "a stack beyond the driver's copy is cured by --stack-size" {
	use_source module
	check_stack_size_cure
}

# bats test_tags=long:6_12
@test "the values of kernel.perf_event_paranoid that are advised are enough" {
	echo 2 >$PARANOID
	refuses 'perf_event_paranoid=1' as_user operf -e CONTEXT_SWITCHES --off-cpu sleep 0.1
	as_user operf --frequency=200 ./deep 1 100
	run -0 --separate-stderr as_user opreport
	assert_contains "$stderr" 'perf_event_paranoid at 1'
	echo 1 >$PARANOID
	as_user operf --off-cpu sleep 0.1
	assert_at_least "$(share_of nanosleep event:OFF_CPU)" 1
	as_user operf -e CONTEXT_SWITCHES sleep 0.1
	assert_at_least "$(stat_of samples)" 1
	run -0 --separate-stderr as_user opreport
	assert_lacks "$stderr" perf_event_paranoid
}

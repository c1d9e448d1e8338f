#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A Go program that starts after a system-wide daemon, which was told nothing about it.

load helpers
load work

check_system_stack() {
	prebuilt mixed-go
	opcontrol --frequency=250 --buffer-size=1048576 --start
	sh -c './mixed-go 2000; true'
	finish
	assert_equal "$(figure source)" "$1"
	assert_at_least "$(percent_in folded '^mixed-go;runtime.goexit.*;main.inC;.*spin_in_c' '^mixed-go;.*spin_in_c')" 95
}

# bats test_tags=long:6_12
@test "module: a stack leads from Go's system stack to the goroutine" {
	use_source module
	check_system_stack module
}

# bats test_tags=long:6_1
@test "bpf: a stack leads from Go's system stack to the goroutine" {
	use_source bpf
	check_system_stack bpf
}

# bats test_tags=long:6_1, long:6_12
@test "perf: a stack leads from Go's system stack to the goroutine" {
	use_source perf
	check_system_stack perf
}

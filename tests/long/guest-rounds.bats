#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../guest/helpers
load ../guest/work

@test "200 rounds of load, start, fork storm, CPU off and on, SIGKILL and unload leak nothing" {
	for _ in {1..10}; do
		hard_round --frequency=200
	done
	before=$(kernel_memory)
	for _ in {1..190}; do
		hard_round --frequency=200
	done
	assert_nothing_left
	# A round must cost less memory than the smallest of the driver's buffers. The debug kernel
	# holds on to freed memory by design, so there kmemleak judges instead.
	[ "$OPROF_KERNEL" = debug ] || assert_between $(($(kernel_memory) - before)) -100000 4000
}

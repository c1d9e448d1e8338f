#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The profiler, its target, or both, have clocks that differ from those of the kernel's records.

load helpers
load stacks

AHEAD=(unshare --time --fork --monotonic=1000000 --boottime=3000000)
# A clock cannot be set back past the boot.
BEHIND=(unshare --time --fork --monotonic=-5 --boottime=-3)

setup() {
	common_setup
	need_root
	compile stacks/runtime
}

teardown() {
	[ ! -e paths ] || xargs rm -f <paths
	common_teardown
}

# check WORD...: runs those words, then a runtime that writes the kind of file in FILE.
check() {
	local start=$SECONDS

	"$@" ./runtime "$FILE" even run odd run >>paths 2>operf.err || fail "$(<operf.err)"
	opreport --format=folded >folded
	assert_all ';(even|odd)$' ';(main;run_even;even|main;run_odd;odd|\[truncated\];(even|odd))$'
	assert_at_least "$(share_of ';run_even;even' --focus='^run_(even|odd)$')" 30
	assert_at_least "$(share_of ';run_odd;odd' --focus='^run_(even|odd)$')" 30
	# Every sample is dated within the run.
	assert_equal "$(opreport --format=folded "since:-$((SECONDS - start + 3))s" until:now)" "$(<folded)"
}

OPERF=(operf --frequency="${FREQUENCY:-2000}")

@test "the profiler and its target are in one time namespace" {
	FILE=map check "${AHEAD[@]}" "${OPERF[@]}"
	FILE=dump check "${BEHIND[@]}" "${OPERF[@]}"
}

@test "only the target is in a time namespace" {
	FILE=map check "${OPERF[@]}" "${AHEAD[@]}"
	FILE=dump check "${OPERF[@]}" "${BEHIND[@]}"
}

@test "the profiler and its target are in different time namespaces" {
	FILE=map check "${BEHIND[@]}" "${OPERF[@]}" "${AHEAD[@]}"
	FILE=dump check "${AHEAD[@]}" "${OPERF[@]}" "${BEHIND[@]}"
}

@test "only the profiler is in a time namespace" {
	local host=(nsenter --time="/proc/$$/ns/time")

	FILE=map check "${AHEAD[@]}" "${OPERF[@]}" "${host[@]}"
	FILE=dump check "${BEHIND[@]}" "${OPERF[@]}" "${host[@]}"
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The main job on arm64, sampled by cycles. It needs no more than the small root.
# bats file_tags=arm64

load helpers
load work

# The median of the loads that the timeline shows for an application, second by second.
usual_load() {
	opreport --timeline -n --interval=1s --threshold=0 | awk -v app="$1" '$NF == app { print $4 }' |
		sort -n | awk '{ load[NR] = $1 } END { if (NR >= 5) print load[int((NR + 1) / 2)] }'
}

check_main_job() {
	use_source "$1"
	unset LIBPFM_FORCE_PMU
	prebuilt split tenth
	opcontrol --frequency=250 --buffer-size=1048576 --probe=./split:fifth --start
	taskset -c 0 ./split 6000 >/dev/null &
	taskset -c 1 ./tenth 120 >/dev/null
	wait $!
	"$WORK" calls 600
	finish
	assert_equal "$(figure source)" "$1"
	assert_matches "$(opreport)" '^Counted CPU_CLK_UNHALTED '
	assert_none_lost

	assert_near "$(percent_in folded '^split;.*;half' '^split;.*;work;')" 50 5
	assert_near "$(percent_in folded '^split;.*;three_tenths' '^split;.*;work;')" 30 5
	assert_near "$(percent_in folded '^split;.*;fifth' '^split;.*;work;')" 20 5
	assert_at_least "$(percent_in folded '^split;_start;.*;main;work;' '^split;.*(half|three_tenths|fifth)')" 99
	assert_at_least "$(count_in folded "^calls;_start;.*;main;repeat;calls;getppid;${SYSCALL_ENTRY[0]}_\[k\];${SYSCALL_ENTRY[1]}_")" 10
	assert_matches "$(opreport --probes)" '^60 .* fifth$'
	assert_near "$(usual_load tenth)" 0.1 0.03
}

@test "module: shares, stacks, calls and loads are true" {
	check_main_job module
}

@test "bpf: shares, stacks, calls and loads are true" {
	check_main_job bpf
}

@test "perf: shares, stacks, calls and loads are true" {
	check_main_job perf
}

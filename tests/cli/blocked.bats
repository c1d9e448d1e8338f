# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load blocked

setup() {
	common_setup
	need_root
	compile waits
}

@test "sleeps of 1:3 show as 1:3, and with CPU time make up the wall time" {
	check_sleeps 8000
	assert_near "$(share_of ';nap_long;' event:OFF_CPU --focus=nap_)" 75 5
}

@test "a wait is spread over the time that it took" {
	check_long_wait
}

@test "after rapid switching, no wait is counted late, and a sleep has its stack again" {
	operf --off-cpu sh -c 'taskset -c 0 ./waits pipe 20000; date +%s >ended; sleep 1
		taskset -c 0 ./waits sleep 10'
	assert_at_least "$(total_of event:OFF_CPU --focus='^nap$')" 790000
	assert_equal "$(total_of event:OFF_CPU --focus='^ask$' "since:@$(($(<ended) + 1))")" 0
}

@test "rapid switching leaves the totals true" {
	check_rapid_switches 150000
}

@test "long waits amid rapid switching are counted, with or without a stack" {
	# Only one long wait in ten is sampled, so their share needs more than a thousand of them.
	STALL_EVERY=301 check_rapid_switches 240000
	assert_at_least "$(awk '{ print $4 + $5 }' took)" 7970000
}

@test "waiting for a CPU is kept apart from sleep" {
	compile split
	operf --off-cpu taskset -c 0 ./split 300 2
	assert_at_least "$(share_of '\[runnable\]$' event:OFF_CPU --focus='^work$')" 99
	assert_at_least "$(total_of event:OFF_CPU --focus='^work$')" 400000
}

@test "a wait that is still going on is in the dump" {
	use_session --off-cpu --start
	background sleep 1000
	wait_for grep -q '^State:.S' "/proc/$!/status"
	sleep 0.3
	opcontrol --dump
	assert_at_least "$(total_of --session-dir=session event:OFF_CPU comm:sleep)" 550000
}

@test "without permission to sample the kernel, it is refused with the cure" {
	if [ "$(</proc/sys/kernel/perf_event_paranoid)" -le 1 ]; then
		as_user operf --off-cpu true
	else
		refuses perf_event_paranoid as_user operf --off-cpu true
	fi
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Waits that began before they could be recorded, and crowds of waits.

load helpers
load already-blocked

setup() {
	common_setup
	need_root
	compile stuck
}

attach() {
	opcontrol --session-dir="$PWD/session" --off-cpu "$@" --start
}

@test "perf: threads that are already blocked get their stacks, undisturbed, also after a pause" {
	need_bpf
	start_stuck
	check_already_blocked --source=perf --pid="$STUCK"
}

@test "bpf: threads that are already blocked get their stacks, undisturbed, also after a pause" {
	need_bpf
	start_stuck
	check_already_blocked --source=bpf --pid="$STUCK"
}

@test "a 32-bit program that is stopped gets its stacks" {
	need_bpf
	compile stuck -m32
	start_stuck
	kill -STOP "$STUCK"
	wait_for grep -q '^State:.T' "/proc/$STUCK/status"
	attach --pid="$STUCK"
	wait_for has_waited '^stuck;_start;.*;main;before_signal;.*get_signal_\[k\].*\[sleep\] ' 100000
	wait_for has_waited ';above_big_frame;in_big_frame;' 100000
}

@test "threads that wait for a CPU are found as runnable" {
	need_bpf
	compile split
	background taskset -c 0 ./split 1000000000
	background taskset -c 0 ./split 1000000000
	starved=$!
	wait_for grep -qx split /proc/$starved/comm
	chrt --idle --pid 0 $starved
	attach --pid=$starved
	wait_for has_waited '^split;.*\[runnable\] ' 300000
	assert_at_least $((100 * $(time_under '\[runnable\] ') / $(recorded_time))) 80
}

@test "threads that stay blocked while switches are lost are found again" {
	compile waits
	start_stuck taskset -c 0 sh -c './waits pipe 15000; touch done'
	attach --source=perf --pid="$STUCK"
	wait_for has_waited ';in_mutex;' 1
	kill -STOP "$(<session/lock)"
	kill -USR1 "$STUCK"
	wait_for test -e "done"
	kill -CONT "$(<session/lock)"
	wait_for has_waited ';main;after_signal;' 100000
	assert_at_least "$(stat_of switches_lost --session-dir=session)" 1
	wait_for has_waited ';in_mutex;' $(($(time_under ';in_mutex;') + 200000))
	assert_between "$(time_under ';in_mutex;')" 200000 $(($(recorded_time) + 100000))
}

@test "without BPF, user frames come from /proc, and end where a register is missing" {
	start_stuck
	run -0 setpriv --bounding-set=-bpf,-sys_admin opcontrol --session-dir="$PWD/session" --off-cpu \
		--pid="$STUCK" --start
	assert_contains "$output" 'will lack their kernel frames'
	wait_for has_waited '^stuck;_start;.*;main;before_signal;[^;]*;\[sleep\] ' 100000
	wait_for has_waited ';in_big_frame;pause;\[sleep\] ' 100000
	assert_equal "$(time_under ';in_big_frame;')" "$(time_under '^stuck;\[truncated\];in_big_frame;')"
	assert_equal "$(stat_of truncated_bad_rule --session-dir=session event:OFF_CPU)" 0
	run -0 opreport --session-dir=session -l event:OFF_CPU
	assert_matches "$output" 'truncated_no_register [0-9]+\); .*record as root'
}

@test "a dump, a pause or the end, just after the start, waits for stacks that are being copied" {
	not_under_sanitizers "they must be the first library"
	need_bpf
	compile slow_memory -shared -fPIC
	start_stuck
	for request in dump stop shutdown; do
		LD_PRELOAD=$PWD/slow_memory attach --pid="$STUCK"
		opcontrol --$request
		rm slowed
		assert_equal "$(stat_of truncated_not_copied --session-dir=session event:OFF_CPU)" 0
		assert_at_least "$(stat_of stacks_complete --session-dir=session event:OFF_CPU)" 4
		[ $request = shutdown ] || opcontrol --shutdown
		opcontrol --reset
	done
}

@test "perf: long waits get their stacks though too many began at once for the ring" {
	compile deep-threads
	background ./deep-threads 300 500 alike late
	crowd=$!
	wait_for test -e ready
	attach --source=perf --pid=$crowd
	kill -STOP "$(<session/lock)"
	touch go
	wait_for bash -c "[ \$(cat /proc/$crowd/task/*/wchan | grep -o pause | wc -l) = 301 ]"
	kill -CONT "$(<session/lock)"
	wait_for all_are_under_park
}

all_are_under_park() {
	opcontrol --reset && sleep 0.1 && has_waited . 1 &&
		[ "$(time_under ';member;.*;park;')" -gt $(($(time_under .) * 99 / 100)) ]
}

has_all_stacks() {
	sleep 1 && opcontrol --dump && opreport --session-dir=session --stats event:OFF_CPU >stats &&
		[ "$(awk '$1 == "stacks_complete" { print $2 }' stats)" -ge 5001 ]
}

@test "5,000 threads with 900 unlike frames each get their stacks in under 64 MB" {
	need_bpf
	not_under_sanitizers "they take memory of their own"
	compile deep-threads
	background ./deep-threads 5000 900 unlike
	wait_for all_asleep $! 5001
	attach --pid=$!
	wait_for has_all_stacks
	assert_between "$(awk '/^VmHWM/ { print $2 }' "/proc/$(<session/lock)/status")" 1 62500
	grep -qx 'switches_lost 0' stats
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Checks of threads that block before recording begins, for any source. They need ./stuck.

# all_asleep PID THREADS
all_asleep() {
	[ "$(cat "/proc/$1"/task/*/status | grep -c '^State:.S')" = "$2" ]
}

# start_stuck [COMMAND...]: sets STUCK.
start_stuck() {
	background ./stuck "$@"
	STUCK=$!
	wait_for all_asleep "$STUCK" 4
}

switches_of() {
	cat "/proc/$1"/task/*/status | grep ctxt_switches
}

# time_under REGEX: the microseconds of ./folded whose stacks match.
time_under() {
	REGEX=$1 awk '$0 ~ ENVIRON["REGEX"] { n += $NF } END { print n + 0 }' folded
}

# has_waited REGEX MICROSECONDS: makes ./folded afresh from ./session.
has_waited() {
	opcontrol --dump &&
		opreport --session-dir=session --format=folded event:OFF_CPU >folded 2>/dev/null &&
		[ "$(time_under "$1")" -ge "$2" ]
}

# How long the session has recorded, in microseconds.
recorded_time() {
	echo $(($(stat_of recorded_ns --session-dir=session) / 1000))
}

# check_already_blocked OPTION...: they must make $STUCK a target.
check_already_blocked() {
	local kernel=';.*_\[k\];\[sleep\] ' before woken

	before=$(switches_of "$STUCK")
	opcontrol --session-dir="$PWD/session" --off-cpu "$@" --start
	wait_for has_waited "^stuck;_start;.*;main;before_signal$kernel" 200000
	wait_for has_waited "^stuck;[^;]*clone[^;]*;start_thread;in_epoll;epoll_wait$kernel" 200000
	wait_for has_waited ";start_thread;in_mutex;.*futex.*\[sleep\] " 200000
	assert_equal "$(switches_of "$STUCK")" "$before"

	# A wait that was found must end with the thread's next switch in.
	kill -USR1 "$STUCK"
	wait_for has_waited ';main;after_signal;' 100000
	woken=$(time_under ';before_signal;')
	wait_for has_waited ';main;after_signal;' $(($(time_under ';after_signal;') + 200000))
	assert_near "$(time_under ';before_signal;')" "$woken" 10

	opcontrol --stop
	opcontrol --reset
	sleep 0.3
	opcontrol --start
	wait_for has_waited ";main;after_signal;pause$kernel" 200000
	wait_for has_waited ";start_thread;above_big_frame;in_big_frame;pause$kernel" 200000
	opcontrol --shutdown
	opreport --session-dir=session --format=folded event:OFF_CPU >folded
	assert_equal "$(time_under ';before_signal;')" 0
	# The time of the pause is not counted, and no wait is counted twice.
	assert_between "$(time_under '^stuck;')" 800000 $((4 * $(recorded_time) + 100000))
}

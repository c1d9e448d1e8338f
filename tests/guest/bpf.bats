#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The BPF source on each kernel: its verifier, the ticks that it drops, and what is left afterwards.

load helpers
load work

PROGRAMS=$OPROF_BUILD/programs

setup() {
	common_setup
	use_source bpf
}

# The BPF objects in the kernel, and the timers of its perf events.
kernel_objects() {
	"$PROGRAMS/bpf_objects" && sed -n 's/.*perf_swevent_hrtimer.*/timer/p' /proc/timer_list
}

has_every_kind() {
	[ "$(kernel_objects | grep -vxFf before | cut -d' ' -f1 | uniq | xargs)" = 'program map link timer' ]
}

has_nothing_new() {
	kernel_objects >now && ! grep -qvxFf before now
}

# The verifier skips the code that an option turns off, so the first run turns on all that it can.
@test "the kernel takes the programs with every option, and with none" {
	unshare --pid --fork --mount-proc operf --frequency=250 --off-cpu --event=TIMER \
		--event=PAGE_FAULTS:10 sh -c "$WORK32 shares 200; sleep 0.1"
	opreport --format=folded event:TIMER >folded
	assert_at_least "$(count_in folded '^shares;_start;.*;main;repeat;shares;')" 10
	assert_at_least "$(share_of '^sleep;.*nanosleep.*;\[sleep\]$' event:OFF_CPU)" 1
	operf --frequency=250 --callgraph=0 --off-cpu --cgroup=/sys/fs/cgroup --duration=0.3s
	assert_at_least "$(stat_of samples event:TIMER)" 1
}

# bats test_tags=long:6_12
@test "kept plus lost is within 1% of the ticks due, with the daemon stopped and with BPF busy" {
	opcontrol --frequency=250 --buffer-size=16384 --start-daemon
	opcontrol --start
	stop_daemon
	"$WORK" frame 2000 &
	sleep 4
	wait $!
	kill -CONT "$(daemon_pid)"
	taskset -c 0 "$PROGRAMS/bpf_busy" 3000 &
	taskset -c 1 "$PROGRAMS/bpf_busy" 3000
	wait $!
	opcontrol --stop
	finish
	due=$(($(nproc) * 250 * $(figure recorded_ns) / 1000000000))
	assert_at_least "$due" 3500
	assert_at_least "$(figure lost_overflow)" 200
	assert_at_least "$(figure lost_other)" 300
	assert_near $(($(figure samples) + $(figure lost))) "$due" $((due / 100))
}

# accounted COMMAND...: records COMMAND, and prints the ticks that were kept or lost as a percentage
# of those that its CPU time makes due. At the scheduler's own 250 Hz, a task that shares a CPU could
# have far more or fewer.
accounted() {
	TIMEFORMAT='%3U %3S' operf --frequency=293 bash -c 'time "$@"' bash "$@" >/dev/null 2>said
	opreport --stats >stats
	awk -v ticks=$(($(figure samples) + $(figure lost))) \
		'/^[0-9.]+ [0-9.]+$/ { print 100 * ticks / (293 * ($1 + $2)) }' said
}

# bats test_tags=long:6_1
@test "ticks that other BPF code keeps from the sampler are lost to the task that ran, and no other" {
	assert_between "$(accounted "$PROGRAMS/bpf_busy" 3000)" 90 125
	assert_at_least "$(figure lost_other)" 190
	background taskset -c 0 "$PROGRAMS/bpf_busy" 600000
	assert_between "$(accounted taskset -c 0 "$WORK" shares 2500)" 90 125
	assert_lacks "$(opreport --format=folded)" bpf_busy
}

# bats test_tags=long:6_1
@test "a daemon that is killed leaves no program, map, link or event" {
	kernel_objects >before
	opcontrol --frequency=100 --off-cpu --start
	wait_for has_every_kind
	kill -KILL "$(daemon_pid)"
	wait_for has_nothing_new
}

# check_fallback REASON COMMAND...: COMMAND runs its arguments where BPF cannot be used.
check_fallback() {
	refuses "$1" "${@:2}" operf --source=bpf true
	OPROF_SOURCE='' "${@:2}" operf --frequency=250 "$WORK" shares 200
	assert_equal "$(stat_of source)" perf
	assert_matches "$(cat oprofile_data/samples/*.log)" "not using the bpf source: .*$1"
	assert_at_least "$(share_of '^shares;_start;.*;main;repeat;shares(;|$)' --focus='^shares$')" 99
	rm -r oprofile_data
}

without_btf() {
	unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && exec "$@"' sh "$@"
}

# bats test_tags=long:6_12
@test "without BTF, or with bpf(2) filtered, root gets the perf source, and the log says why" {
	check_fallback /sys/kernel/btf/vmlinux without_btf
	check_fallback 'not permitted' "$PROGRAMS/without_bpf"
}

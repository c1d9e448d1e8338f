#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The main job, system-wide, with the same checks on every source.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load work

# The functions that the kernel entry point $1 calls in ./folded. It calls only one, so any other
# means that a frame is missing. That one may end in a tail call to the exit path.
called_by() {
	grep -oP "$1"'_\[k\];\K[^; ]+' folded | grep -vE '^(irqentry|syscall)_exit' | sort -u
}

has_been_idle() {
	opcontrol --dump && opreport --format=folded comm:swapper >folded &&
		[ "$(count_in folded '^swapper.*idle.*_\[k\]$')" -ge 10 ]
}

# Runs a command with its stack 64 KB below the end of the address space. Nearer to it, a 32-bit
# program makes the kernel warn, as the test of unaligned records shows.
padded() {
	PADDING=$(printf '%65536s' '') "$@"
}

check_shares_and_stacks() {
	# Under emulation, the daemon can be kept waiting for a second or two.
	opcontrol --frequency=250 --buffer-size=1048576 --start
	assert_contains "$(opcontrol --status)" "$1"
	"$OPROF_BUILD/programs/split" 6000 >/dev/null &
	for mode in calls faults; do
		padded "$WORK" $mode 600
		padded "$WORK32" $mode 600 ${mode}32
	done
	padded "$WORK32" shares 600 shares32
	"$WORK" frame 1500
	wait $!
	wait_for has_been_idle
	finish
	assert_equal "$(figure source)" "$1"
	assert_none_lost
	assert_near "$(percent_in folded '^split;.*;half' '^split;.*;work;')" 50 5
	assert_near "$(percent_in folded '^split;.*;three_tenths' '^split;.*;work;')" 30 5
	assert_near "$(percent_in folded '^split;.*;fifth' '^split;.*;work;')" 20 5
	assert_at_least "$(percent_in folded '^(split|calls|faults);[^[]' '^(split|calls|faults);')" 99
	assert_at_least "$(percent_in folded '^[a-z]+32;[^[]' '^[a-z]+32;')" 99
	for bits in '' 32; do
		assert_at_least "$(count_in folded "^calls$bits;_start;.*;main;repeat;calls;getppid;.*_\[k\]$")" 10
		assert_at_least "$(count_in folded "^faults$bits;_start;.*;main;repeat;faults;${FAULT_ENTRY[0]}_")" 10
	done
	assert_equal "$(called_by "${SYSCALL_ENTRY[0]}")" "${SYSCALL_ENTRY[1]}_[k]"
	assert_equal "$(called_by "${FAULT_ENTRY[0]}")" "${FAULT_ENTRY[1]}_[k]"
	assert_at_least "$(count_in folded '^swapper.*idle.*_\[k\]$')" 10
}

check_exact_losses() {
	mkfifo go
	opcontrol --frequency=1000 --buffer-size=40960 --note-table-size=1536 --pid=$BASHPID --start
	stop_daemon
	"$WORK" late 1000 <>go >said &
	# Where a whole stack is copied, each sample is large.
	"$WORK" frame 1500
	wait_for grep -q mapped said
	kill -CONT "$(daemon_pid)"
	opcontrol --dump
	kill $!
	opcontrol --stop
	[ "$1" != module ] || taken=$(<"$SYSCTL/nr_interrupts")
	finish
	assert_at_least "$(figure lost_overflow)" 100
	assert_at_least $(($(figure samples) + $(figure lost))) 700
	[ "$1" != module ] || assert_equal $(($(figure samples) + $(figure lost))) "$taken"
	assert_contains "$(opreport 2>&1)" 'were lost'
}

check_cpu_coming_up() {
	set_cpu 1 0
	opcontrol --frequency=250 --buffer-size=524288 --separate=cpu --start
	for name in first second; do
		set_cpu 1 1
		# Without the driver, the daemon opens the events itself. It has done so when it answers.
		[ "$1" = module ] || opcontrol --dump
		taskset -c 1 "$WORK" shares 1000 $name
		set_cpu 1 0
	done
	finish
	assert_at_least "$(stat_of samples cpu:1 comm:first)" 100
	assert_at_least "$(stat_of samples cpu:1 comm:second)" 100
	[ "$1" = module ] || assert_contains "$(opreport -m cpu 2>&1)" unsampled
}

# has_samples COUNT OPREPORT_ARGUMENT...
has_samples() {
	opcontrol --dump && [ "$(stat_of samples "${@:2}" 2>/dev/null)" -ge "$1" ] 2>/dev/null
}

# The shell floods the notes, so its own exec is lost.
check_name_after_lost_notes() {
	cp /bin/sh stale
	opcontrol --frequency=250 --callgraph=0 --note-table-size=1536 --start
	stop_daemon
	taskset -c 0 ./stale -c "$WORK late 0 </dev/null; exec $WORK shares 1000"
	kill -CONT "$(daemon_pid)"
	finish
	assert_at_least "$(count_in folded '^\[unknown\];')" 100
	# The shell's own samples are in code that is known; those after its exec are not.
	assert_at_least "$(count_in folded '^\[unknown\];(.*;)?\[unknown\]$')" 100
	assert_between "$(count_in folded '^stale;(.*;)?\[unknown\]$')" 0 10
}

check_cgroup() {
	mkdir -p /sys/fs/cgroup/chosen
	opcontrol --frequency=250 --cgroup=/sys/fs/cgroup/chosen --start
	"$WORK" shares 600 outside &
	(echo $BASHPID >/sys/fs/cgroup/chosen/cgroup.procs && exec "$WORK" shares 600 inside)
	wait $!
	finish
	assert_at_least "$(stat_of samples cgroup:/chosen comm:inside)" 100
	assert_equal "$(count_in folded '^outside')" 0
}

# The daemon looks for new CPUs while this one is held. A timer that it opens then never runs, while
# a software event waits for the hotplug lock, and so does run.
check_cpu_half_up() {
	set_cpu 1 0
	opcontrol --frequency=250 --separate=cpu --start
	modprobe hold_cpu
	background set_cpu 1 1
	run wait_for grep -q cpus_read_lock "/proc/$(daemon_pid)/stack"
	echo 0 >/sys/module/hold_cpu/parameters/hold
	wait $!
	rmmod hold_cpu
	assert_equal "$status" 0
	opcontrol --dump
	taskset -c 1 "$WORK" shares 1000 first
	finish
	assert_at_least "$(stat_of samples cpu:1 comm:first)" 100
}

check_cpu_unnoticed() {
	set_cpu 1 0
	opcontrol --frequency=250 --start
	# The fork is noted on CPU 0, and the exec goes unnoted on CPU 1.
	taskset -pc 0 $BASHPID
	stop_daemon
	set_cpu 1 1
	background taskset -c 1 "$WORK" shares 1000000 moved
	wait_for grep -qx moved "/proc/$!/comm"
	set_cpu 1 0
	kill -CONT "$(daemon_pid)"
	opcontrol --dump
	assert_contains "$(opreport 2>&1)" unsampled
	wait_for has_samples 100 comm:moved
}

check_start_on_new_cpu() {
	set_cpu 1 0
	opcontrol --frequency=250 --separate=cpu --start
	taskset -pc 0 $BASHPID
	stop_daemon
	set_cpu 1 1
	background taskset -c 1 "$WORK" shares 1000000 early
	wait_for grep -qx early "/proc/$!/comm"
	kill -CONT "$(daemon_pid)"
	wait_for has_samples 100 cpu:1 comm:early
}

check_reused_pid() {
	cp "$WORK" work64
	cp "$WORK32" work32
	opcontrol --frequency=250 --buffer-size=524288 --start
	for program in work64 work32; do
		padded "$OPROF_BUILD/programs/as_pid" 20000 ./$program shares 600 $program
	done
	finish
	assert_at_least "$(percent_in folded '^work32;_start;.*;main;repeat;shares' '^work32;.*;(fifty|thirty|twenty)')" 99
	assert_equal "$(stat_of samples comm:work32 "$PWD/work64") $(stat_of samples comm:work64 "$PWD/work32")" '0 0'
}

# bats test_tags=long:6_1
@test "module: shares are true, and stacks complete at either word size and across 100 KB" {
	use_source module
	check_shares_and_stacks module
	assert_at_least "$(percent_in folded '^frame;_start;.*;big_frame;above_frame' '^frame;.*above_frame')" 99
}

# bats test_tags=long:6_12
@test "bpf: shares are true, and stacks complete at either word size and across 100 KB" {
	use_source bpf
	check_shares_and_stacks bpf
	assert_at_least "$(percent_in folded '^frame;_start;.*;big_frame;above_frame' '^frame;.*above_frame')" 99
}

# bats test_tags=long:6_1
@test "perf: shares are true, and stacks complete at either word size, or marked" {
	use_source perf
	check_shares_and_stacks perf
	# On arm64 the return address is at the near end of the frame, so one more caller is known.
	[ "$HOSTTYPE" = aarch64 ] && caller='repeat;' || caller=''
	assert_at_least "$(percent_in folded "^frame;\[truncated\];${caller}big_frame;above_frame" '^frame;.*above_frame')" 99
}

# The kernel ends a copy with the address space, and a 32-bit stack pointer is aligned to only 4
# bytes. It then warns about its own record, so the console is off meanwhile. With a small ring and
# a small stack, fields often lie across the ring's end.
# bats test_tags=long:6_12, x86
@test "perf: records that are not aligned are read right" {
	use_source perf
	dmesg --clear
	dmesg --console-off
	run timeout -s KILL 120 operf --frequency=500 --buffer-size=256 \
		setarch -R env -i "$WORK32" shares 4000
	dmesg --console-on
	assert_equal "$status" 0
	assert_equal "$(dmesg | grep -E 'BUG:|WARNING:|Oops' | grep -v ' kernel/events/core.c:')" ''
	opreport --format=folded >folded
	assert_at_least "$(percent_in folded '^shares;_start;.*;main;repeat;shares;' '^shares;.*(fifty|thirty|twenty)')" 99
	assert_at_least $(($(stat_of samples) + $(stat_of lost))) 1000
}

# bats test_tags=long:6_1
@test "module: with the daemon stopped, kept plus lost is exactly what was taken" {
	use_source module
	check_exact_losses module
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: with the daemon stopped, what is lost is counted" {
	use_source bpf
	check_exact_losses bpf
}

# bats test_tags=long:6_12
@test "perf: with the daemon stopped, what is lost is counted" {
	use_source perf
	check_exact_losses perf
}

# bats test_tags=long:6_12
@test "module: a CPU is sampled whenever it is up, and a cgroup and a reused pid are told apart" {
	use_source module
	for check in check_cgroup check_reused_pid check_cpu_coming_up; do
		$check module
		rm -r ~/.oprofile /var/lib/oprofile/samples
	done
}

# bats test_tags=long:6_1
@test "bpf: a CPU is sampled whenever it is up, and a cgroup and a reused pid are told apart" {
	use_source bpf
	for check in check_cgroup check_reused_pid check_cpu_coming_up; do
		$check bpf
		rm -r ~/.oprofile /var/lib/oprofile/samples
	done
}

# bats test_tags=long:6_1, long:6_12
@test "perf: a CPU is sampled whenever it is up, and a cgroup and a reused pid are told apart" {
	use_source perf
	for check in check_cgroup check_reused_pid check_cpu_coming_up; do
		$check perf
		rm -r ~/.oprofile /var/lib/oprofile/samples
	done
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: a CPU that the daemon finds half-way through coming up is sampled" {
	use_source bpf
	check_cpu_half_up
}

# bats test_tags=long:6_12
@test "perf: a CPU that the daemon finds half-way through coming up is sampled" {
	use_source perf
	check_cpu_half_up
}

# bats test_tags=long:6_1
@test "module: a process that ended while notes were lost is unknown, not misnamed" {
	use_source module
	check_name_after_lost_notes
}

# bats test_tags=long:6_12
@test "bpf: a process that ended while notes were lost is unknown, not misnamed" {
	use_source bpf
	check_name_after_lost_notes
}

# bats test_tags=long:6_1, long:6_12
@test "perf: a process that ended while notes were lost is unknown, not misnamed" {
	use_source perf
	check_name_after_lost_notes
}

# bats test_tags=long:6_12
@test "bpf: a CPU that came and went unnoticed is reported, and what started on it has its name" {
	use_source bpf
	check_cpu_unnoticed
}

# bats test_tags=long:6_1, long:6_12
@test "perf: a CPU that came and went unnoticed is reported, and what started on it has its name" {
	use_source perf
	check_cpu_unnoticed
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: a program that starts on a CPU before the daemon notices that CPU has its name" {
	use_source bpf
	check_start_on_new_cpu
}

# bats test_tags=long:6_1
@test "perf: a program that starts on a CPU before the daemon notices that CPU has its name" {
	use_source perf
	check_start_on_new_cpu
}

# Before Linux 6.12 the daemon cures this with anchors, which the host's kernel may never need.
# bats test_tags=long:6_12
@test "perf: a thread that starts short children keeps its samples" {
	use_source perf
	prebuilt children
	operf --frequency=250 taskset -c 0 ./children grandchild thread
	assert_between "$(share_of ';between_children' --focus='^(between_children|alone)$')" 30 70
}

# bats test_tags=long:6_1
@test "sysctls that are set by hand take effect, and anyone can ask for a dump" {
	opcontrol --init
	echo 3 >"$SYSCTL/backtrace_depth"
	echo 200 >"$SYSCTL/timer_rate"
	opcontrol --commit-interval=1h --start
	"$WORK" shares 500
	as_user sh -c "echo 1 >$SYSCTL/dump"
	dumped() {
		[ "$(stat_of samples comm:shares)" -ge 50 ]
	}
	wait_for dumped
	assert_equal "$(stat_of frequency)" 200
	assert_at_least "$(stat_of truncated_depth comm:shares)" 50
	refuses 'group oprofile' as_user opreport --session-dir=/var/lib/oprofile
	run ! rmmod oprofile
	opcontrol --deinit
	[ ! -d "$SYSCTL" ]
}

@test "the driver survives being used hard, and leaves nothing" {
	for _ in 1 2 3; do
		hard_round --probe=kernel:kernel_clone --probe=libc:fork --off-cpu --frequency=100
	done
	assert_nothing_left
}

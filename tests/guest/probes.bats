#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Probes, on every source. The BPF source leaves them to a perf source inside it.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load ../cli/targets

# A system call's prefix and its caller, and a function that the kernel lets nobody probe.
SYS=__x64_sys_ SYS_CALLER='(x64_sys_call|do_syscall_64)' FORBIDDEN=do_int3
[ "$HOSTTYPE" != aarch64 ] || SYS=__arm64_sys_ SYS_CALLER=invoke_syscall FORBIDDEN=el0_svc

setup() {
	common_setup
	prebuilt probed probed-go
	# QEMU can run stale code when two CPUs step through one process's probes, whoever placed them.
	taskset -pc 0 $BASHPID >/dev/null
}

# cell FUNCTION COLUMN: from "opreport --probes"; a time is in milliseconds.
cell() {
	[[ -d oprofile_data && table -nt oprofile_data/samples/current ]] || opreport --probes >table
	<table awk -v name="$1" -v title="$2" '
		$1 == "calls" { for (i = 1; i <= NF; i++) if ($i == title) column = i }
		$NF == name {
			v = $column
			print v ~ /ns$/ ? v / 1e6 : v ~ /us$/ ? v / 1e3 : v ~ /ms$/ ? v + 0 : v ~ /s$/ ? v * 1e3 : v
		}'
}

probes_left() {
	cat /sys/kernel/debug/kprobes/list /sys/kernel/debug/tracing/[ku]probe_events | grep -v perf_
}

none_left() {
	[ -z "$(probes_left)" ]
}

check_counts() {
	operf --frequency=100 --buffer-size=1048576 --probe-stacks --probe=./probed:tick --probe=libc:getppid \
		--probe=kernel:getsid ./probed count
	assert_equal "$(cell tick calls) $(cell getppid calls) $(cell tick untimed)" '1600 400 0'
	assert_matches "$(opreport --probes)" '^400 .*sys_getsid$'
	assert_matches "$(opreport --probes -c)" "^  200 [^<]* < $SYS_CALLER < .* < syscall < count.. < main < "
	assert_matches "$(opreport --probes -c)" '^  600 .* < from_right < .*main < .*_start$'
	assert_near "$(share_of ';from_left;tick$' --probes --focus=tick)" 25 0.01
	assert_equal "$(stat_of probes_missed)" 0
	none_left
}

# Two running children of the target are different files with one name, and go on forking.
check_several_processes() {
	mkdir a b
	cp "$OPROF_BUILD/programs/forks" a
	cp a/forks b
	# shellcheck disable=SC2016
	background sh -c 'for dir in a b; do $dir/forks oprofile_data/lock >$dir/out & done; wait'
	target=$!
	wait_for grep -qs ready a/out
	wait_for grep -qs ready b/out
	attach --frequency=100 --probe-count --probe=forks:touch --pid $target
	pkill -USR1 -P $target
	wait "$OPERF"
	assert_equal "$(cell touch calls | xargs -n 1 | sort -n | xargs)" "$(tail -qn 1 a/out b/out | sort -n | xargs)"
	none_left
}

check_survivors() {
	operf --frequency=100 --probe=./probed:tick ./probed outlive
	assert_equal "$(cell tick calls) $(cell tick untimed) $(stat_of probes_missed)" '3200 0 0'
	none_left
}

check_times() {
	operf --frequency=100 --probe='./probed:*nap' --probe=./probed:descend \
		--probe=kernel:clock_nanosleep ./probed time >own
	assert_between "$(cell nap mean)" 20 "$(<own)"
	assert_between "$(cell tail_nap mean)" "$(cell nap mean)" "$(<own)"
	assert_equal "$(cell descend calls)" 4
	assert_at_least "$(cell descend longest)" 40
	assert_at_least "$(cell descend total)" 100
	assert_between "$(cell descend median)" 20 "$(cell descend longest)"
	assert_matches "$(opreport --probes -d)" '^  from 16\.78ms +([5-9]|10) \|#+$'
	assert_equal "$(cell ${SYS}clock_nanosleep calls)" 14
	assert_at_least "$(cell ${SYS}clock_nanosleep total)" 240
}

check_escapes() {
	assert_equal "$(operf --probe=./probed:shop::order --probe=./probed:leap ./probed escape)" '10 15'
	assert_equal "$(cell 'shop::order(int)' calls) $(cell 'shop::order(int)' untimed)" '20 10'
	assert_equal "$(cell leap calls) $(cell leap untimed)" '20 15'
	assert_at_least "$(cell leap median)" 2
	assert_equal "$(operf --probe=./probed-go:main.{grow,wait} ./probed-go)" '[1225 1225 1225 1225]'
	assert_equal "$(cell main.grow calls) $(cell main.grow untimed)" '200 0'
	assert_equal "$(cell main.wait calls) $(cell main.wait untimed)" '4 1'
	assert_at_least "$(cell main.wait median)" 100
}

check_stacks_inside() {
	operf --frequency=500 --probe=./probed:burn ./probed burn 5000
	assert_equal $(($(cell burn calls) + $(stat_of probes_missed))) 5000
	assert_at_least "$(share_of '^probed;_start;.*;main;burn' --focus='^burn$')" 99
	assert_between "$(share_of truncated)" 0 1.5
}

check_system_wide() {
	cp probed other
	opcontrol --frequency=100 --probe={libc:getppid,kernel:nanosleep,libc:usleep} --probe-app=./probed --start
	./other count
	./probed count
	started=$(date +%s%3N)
	# It sleeps until SIGUSR1, so it stays in the call however slow the test is.
	background ./probed doze
	wait_for grep -q nanosleep "/proc/$!/wchan"
	sleep 2.5
	opcontrol --dump
	assert_equal "$(cell getppid calls) $(cell usleep calls) $(cell usleep untimed)" '400 1 1'
	kill -USR1 $!
	wait $!
	took=$(($(date +%s%3N) - started))
	opcontrol --dump
	assert_equal "$(cell usleep calls) $(cell usleep untimed)" '1 0'
	assert_between "$(cell usleep longest)" 2500 $((took + 5)) # the report rounds to 10 ms
	run ! none_left
	kill -KILL "$(daemon_pid)"
	wait_for none_left
}

check_refusals() {
	refuses libnone operf --probe=libnone:f ./probed count
	refuses no_such_function operf --probe=./probed:tick --probe=kernel:no_such_function ./probed count
	refuses 'start of an instruction' operf --probe=./probed:tick+1 ./probed count
	refuses $FORBIDDEN operf --probe=./probed:tick --probe=kernel:vfs_read --probe=kernel:$FORBIDDEN ./probed count
	none_left
}

# bats test_tags=long:6_12
@test "module: calls are counted exactly, with their callers" {
	use_source module
	check_counts
}

# bats test_tags=long:6_1
@test "bpf: calls are counted exactly, with their callers" {
	use_source bpf
	check_counts
}

# bats test_tags=long:6_1, long:6_12
@test "perf: calls are counted exactly, with their callers" {
	use_source perf
	check_counts
}

# bats test_tags=long:6_1
@test "module: every process of a target is probed and sampled, whenever it started" {
	use_source module
	check_several_processes
	prebuilt forks
	check_forks_while_attaching
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: every process of a target is probed and sampled, whenever it started" {
	use_source bpf
	check_several_processes
	prebuilt forks
	check_forks_while_attaching
}

# bats test_tags=long:6_12
@test "perf: every process of a target is probed, whenever it started" {
	use_source perf
	check_several_processes
}

# bats test_tags=long:6_1
@test "module: a child process keeps its probes when one of its threads ends" {
	use_source module
	check_survivors
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: a child process keeps its probes when one of its threads ends" {
	use_source bpf
	check_survivors
}

# bats test_tags=long:6_12
@test "perf: a child process keeps its probes when one of its threads ends" {
	use_source perf
	check_survivors
}

# bats test_tags=long:6_12
@test "module: sleeps, tail calls and recursion are timed" {
	use_source module
	check_times
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: sleeps, tail calls and recursion are timed" {
	use_source bpf
	check_times
}

# bats test_tags=long:6_1
@test "perf: sleeps, tail calls and recursion are timed" {
	use_source perf
	check_times
}

# bats test_tags=long:6_1
@test "module: exceptions, longjmp and Go behave as without probes" {
	use_source module
	check_escapes
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: exceptions, longjmp and Go behave as without probes" {
	use_source bpf
	check_escapes
}

# bats test_tags=long:6_12
@test "perf: exceptions, longjmp and Go behave as without probes" {
	use_source perf
	check_escapes
}

# bats test_tags=long:6_12
@test "module: samples inside a probed function have complete stacks" {
	use_source module
	check_stacks_inside
}

# bats test_tags=long:6_1
@test "bpf: samples inside a probed function have complete stacks" {
	use_source bpf
	check_stacks_inside
}

# bats test_tags=long:6_1, long:6_12
@test "perf: samples inside a probed function have complete stacks" {
	use_source perf
	check_stacks_inside
}

# bats test_tags=long:6_1
@test "module: one application is probed, and the daemon's death removes the probes" {
	use_source module
	check_system_wide
}

# bats test_tags=long:6_12
@test "bpf: one application is probed, and the daemon's death removes the probes" {
	use_source bpf
	check_system_wide
}

# bats test_tags=long:6_1, long:6_12
@test "perf: one application is probed, and the daemon's death removes the probes" {
	use_source perf
	check_system_wide
}

# bats test_tags=long:6_12
@test "module: what cannot be probed is refused by name, and nothing is left" {
	use_source module
	check_refusals
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: what cannot be probed is refused by name, and nothing is left" {
	use_source bpf
	check_refusals
}

# bats test_tags=long:6_1
@test "perf: what cannot be probed is refused by name, and nothing is left" {
	use_source perf
	check_refusals
}

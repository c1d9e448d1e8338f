#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What the BPF source does that the perf source cannot.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

setup() {
	need_bpf
	common_setup
	export OPROF_SOURCE=bpf
}

# The IDs of the BPF programs, maps and links that process $1 holds, as "prog 17" and so on.
bpf_objects() {
	sed -nE 's/^(prog|map|link)_id:\s+/\1 /p' /proc/"$1"/fdinfo/* | sort -u
}

none_is_left() {
	local kind id

	while read -r kind id; do
		! bpftool "$kind" show id "$id" >/dev/null 2>&1 || return
	done <objects
}

# The samples that were kept or counted as lost, as a percentage of $1.
accounted() {
	echo $((100 * ($(stat_of samples) + $(stat_of lost)) / $1))
}

@test "root gets the bpf source by default, and anyone else is told why not" {
	OPROF_SOURCE='' operf true
	assert_equal "$(stat_of source)" bpf
	OPROF_SOURCE=perf operf --source=bpf true
	assert_equal "$(stat_of source)" bpf
	refuses OPROF_SOURCE env OPROF_SOURCE=ebpf operf true
	rm -r oprofile_data
	refuses 'run as root' as_user operf --source=bpf true
}

@test "without the right to use BPF, root gets the perf source, and the log says why" {
	OPROF_SOURCE='' setpriv --bounding-set=-bpf,-sys_admin operf true
	assert_equal "$(stat_of source)" perf
	assert_matches "$(cat oprofile_data/samples/*.log)" 'not using the bpf source: .*not permitted'
}

@test "a stack is copied past 64 KB, and as far as --stack-size says" {
	compile deep
	operf ./deep 200 200
	assert_at_least "$(share_of '^deep;_start;.*;descend;spin')" 90
	operf ./deep 600 200
	assert_at_least "$(share_of '^deep;_start;.*;descend;spin')" 50
	operf --stack-size=256K ./deep 600 200
	assert_equal "$(share_of '^deep;_start;.*;descend;spin')" 0.00
	operf --callgraph=2000 ./deep 1500 200
	assert_contains "$(opreport -l 2>&1 >/dev/null)" 'larger --stack-size, up to 2M'
	operf --callgraph=2000 --stack-size=2M ./deep 1500 200
	assert_at_least "$(share_of '^deep;_start;.*;descend;spin')" 90
}

@test "a frame that is found through the red zone has its callers" {
	compile stacks/shapes
	operf --frequency=4000 ./shapes use_red_zone
	assert_at_least "$(share_of ';main;use_red_zone;below_pointer' --focus=below_pointer)" 99
}

@test "idle CPUs do not make the kernel throttle the timers" {
	operf --frequency=20000 sleep 2
	assert_equal "$(stat_of throttled)" 0
}

@test "processes that are far shorter than a period get their share" {
	TIMEFORMAT='%3U %3S' operf --frequency=97 bash -c "time sh '$TOP/tests/workloads/pipelines.sh'" 2>err
	due=$(awk '/^[0-9.]+ [0-9.]+$/ { printf "%d", ($1 + $2) * 97 }' err)
	assert_between "$(accounted "$due")" 60 140
	assert_at_least "$(share_of '^(seq|sort|grep|cat);')" 40
}

@test "samples that do not fit while the daemon is stopped are counted" {
	compile deep
	mkfifo go
	background sh -c 'read -r _ <go && exec ./deep 100 1000'
	opcontrol --session-dir="$PWD/oprofile_data" --pid=$! --frequency=2000 --start
	kill -STOP "$(<oprofile_data/lock)"
	echo >go
	wait $!
	kill -CONT "$(<oprofile_data/lock)"
	opcontrol --shutdown
	assert_at_least "$(stat_of lost_overflow)" 1000
	assert_between "$(accounted 2000)" 90 125
}

@test "a timer of one mode takes the other mode's ticks neither as samples nor as lost" {
	operf --event=TIMER:500000:0:0:1 dd if=/dev/zero of=/dev/null bs=1M count=10000
	user=$(($(stat_of samples) + $(stat_of lost)))
	operf --event=TIMER:500000:0:1:0 dd if=/dev/zero of=/dev/null bs=1M count=10000
	assert_at_least "$(stat_of samples)" $((3 * user + 50))
	assert_equal "$(share_of '_\[k\]$')" 100.00
}

@test "2,500 threads are attached to within 256 descriptors" {
	[ "$(getconf _NPROCESSORS_CONF)" -le 32 ] && limit=256 || limit=4096
	compile crowd
	background ./crowd 2500 >said
	wait_for grep -q ready said
	prlimit --nofile="$limit:$limit" operf --pid=$! --duration=1s
	assert_at_least "$(stat_of samples)" 50
	assert_at_least "$(share_of ';start_thread;work;')" 99
}

@test "a daemon in a pid namespace follows its own tasks" {
	compile split
	unshare --pid --fork --mount-proc operf --separate-thread sh -c './split 200; true'
	assert_at_least "$(share_of '^split;_start;.*;main;work;')" 80
	assert_at_least "$(stat_of samples tgid:"$(seq -s, 2 20)")" 100
}

@test "a daemon that is killed leaves no program, map or link in the kernel" {
	use_session --off-cpu --start
	bpf_objects "$(<"$SESSION/lock")" >objects
	assert_equal "$(cut -d' ' -f1 objects | uniq | xargs)" 'link map prog'
	run ! none_is_left
	kill -KILL "$(<"$SESSION/lock")"
	wait_for none_is_left
}

@test "the source's own programs have the names that the kernel gives them" {
	# shellcheck disable=SC2016
	operf --frequency=9973 sh -c 'grep -o "bpf_prog_\w*" /proc/kallsyms | sort -u >listed; sh "$0"' \
		"$TOP/tests/workloads/pipelines.sh"
	opreport --format=folded 2>/dev/null | grep -o 'bpf_prog_\w*_\[k\]' | sed 's/_\[k\]$//' | sort -u >named
	grep -q '_op_on_' named
	assert_equal "$(grep '_op_on_\|_recipe$' named | comm -23 - listed)" ''
}

# The kernel makes the note of a BPF program longer for each further listener, and leaves the rest as
# it was. So this first fills the rings with old notes, and then loads programs under two daemons.
@test "programs that are loaded beside another profiler hold up no later note" {
	# shellcheck disable=SC2016
	operf sh -ec 'sh "$0"
		for _ in 1 2 3; do operf -d second operf -d third true; done; sh "$0"' \
		"$TOP/tests/workloads/pipelines.sh"
	assert_between "$((100 * $(stat_of truncated_unmapped) / $(stat_of samples)))" 0 1
}

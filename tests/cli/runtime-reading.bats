# SPDX-License-Identifier: GPL-2.0-or-later
# When and how the daemon reads a runtime: short processes, no root, damage, and --no-runtimes.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load runtime-reading

# The number of times that the daemon's threads have gone to sleep.
sleeps() {
	awk '/^voluntary/ { n += $2 } END { print n }' /proc/"$(operf_daemon)"/task/*/status
}

on_both_sources() {
	need_bpf
	mkdir perf bpf
	cd perf && OPROF_SOURCE=perf "$@"
	cd ../bpf && OPROF_SOURCE=bpf "$@"
}

@test "--no-runtimes reads none, stays in daemonrc, and can be undone" {
	operf --no-runtimes "$PYTHON" "$PROGRAMS/split.py" 0.1
	assert_equal "$(stat_of runtime_stacks)" 0
	assert_at_least "$(count_of EvalFrameDefault)" 30
	assert_lacks "$(optop --no-runtimes -b "$PYTHON" "$PROGRAMS/split.py" 0.2)" split.py
	refuses "opcontrol's to set" optop --no-runtimes

	use_session --no-runtimes
	assert_contains "$(<~/.oprofile/daemonrc)" RUNTIMES=0
	opcontrol --start
	"$PYTHON" "$PROGRAMS/split.py" 0.1
	opcontrol --shutdown
	assert_equal "$(stat_of runtime_stacks --session-dir="$SESSION")" 0
	opcontrol --runtimes --start
	"$PYTHON" "$PROGRAMS/split.py" 0.2
	opcontrol --shutdown
	assert_at_least "$(count_of ';main;' --session-dir="$SESSION")" 100
}

@test "scripts that live 50 ms, and workers that live 20, have their functions" {
	on_both_sources check_brief_processes
}

@test "a process that sleeps, works briefly and exits has its last functions" {
	on_both_sources check_last_samples
}

@test "without root, functions of under a microsecond make no impossible call" {
	local chains='outer_a(;middle_a(;inner_a)?)?|outer_b(;middle_b(;inner_b)?)?'

	need_user_recording
	cp "$PROGRAMS/tiny_calls.py" .
	as_user operf "$PYTHON" tiny_calls.py 1.5
	run --separate-stderr opreport -l
	assert_equal "$(grep -c 'so they are approximate' <<<"$stderr")" 1
	assert_at_least "$(stat_of runtime_approximate)" 1000
	assert_at_least "$(count_of ';main;outer_z;middle_z;inner_z;.*crc32')" 50
	assert_between "$(count_of '_[ab];.*crc32')" 0 2
	assert_between $(($(count_of '_[ab][; ]') - $(count_of ";main;($chains)(;[^oim][^;]*)* "))) 0 2
}

@test "a process that forbids the reading keeps its native stack, and gets one warning" {
	need_user_recording
	cp "$PROGRAMS/brief.py" .
	run --separate-stderr as_user operf "$PYTHON" brief.py private
	assert_equal "$(grep -c 'cannot read the functions of process.*; run as root$' <<<"$stderr")" 1
	assert_at_least "$(count_of ';_start;.*EvalFrameDefault' --native)" 50
}

@test "a reading that comes after the thread has moved on is unknown" {
	need_root
	mkfifo line
	background "$PYTHON" "$PROGRAMS/brief.py" wakes >out
	local pid=$!

	wait_for test -s out
	start_operf --source=perf --off-cpu --pid $pid
	kill -STOP "$(operf_daemon)"
	wait_for bash -c "! grep -q '^State:.[^T]' /proc/$(operf_daemon)/task/*/status"
	echo stay >line
	wait_for grep -q 'done' out
	kill -CONT "$(operf_daemon)"
	stop_operf
	assert_at_least "$(count_of '\[unknown\]' event:TIMER)" 30
	assert_equal "$(count_of ';wakes' event:TIMER)" 0
	assert_at_least "$(count_of '\[unknown\];.*nanosleep' event:OFF_CPU)" 1
	assert_equal "$(count_of ';wakes;.*nanosleep' event:OFF_CPU)" 0
}

@test "an idle runtime wakes the daemon no more often, nor do the samples of other processes" {
	local before

	compile split
	mkfifo line
	background "$PYTHON" "$PROGRAMS/brief.py" wakes >out
	local idle=$!

	wait_for test -s out
	background ./split 100000
	start_operf --source=perf --pid $idle,$!
	sleep 1
	before=$(sleeps)
	SECONDS=0
	sleep 1
	# The buffer's watermark wakes it 30 times a second, and a signal for each sample would add 997.
	assert_between $(($(sleeps) - before)) 1 $((120 * (SECONDS + 1)))
	stop_operf
}

@test "on the perf source a wait has the frames in which it began, or none" {
	need_root
	operf --source=perf --off-cpu "$PYTHON" "$PROGRAMS/brief.py" naps
	assert_at_least "$(share_of ';naps;long_nap;.*sleep' event:OFF_CPU)" 30
	assert_equal "$(count_of 'long_nap;.*select|short_nap;.*nanosleep' event:OFF_CPU)" 0
}

@test "a recipe that is installed while its exec is still under way stays" {
	on_both_sources check_slow_exec
}

@test "a thread that was already blocked has its functions" {
	on_both_sources check_already_blocked_frames
}

@test "it gets them later if its memory is slow to answer, as from swap" {
	not_under_sanitizers "they must be the first library"
	mkfifo line
	background "$PYTHON" "$PROGRAMS/brief.py" wakes >out
	wait_for test -s out
	wait_for grep -q '^State:.S' /proc/$!/status
	on_both_sources check_slow_memory $! '<module>;wakes;.*read' 0 8
}

@test "structures that are garbage, cyclic or never supplied cost only their own frames" {
	on_both_sources check_damaged garbage cycle fault
}

@test "memory that never answers costs only its own frames" {
	not_under_sanitizers "they must be the first library"
	on_both_sources check_hung_memory
}

@test "the daemon stays under 96 MB while twenty processes keep making functions" {
	not_under_sanitizers "they take memory of their own"
	on_both_sources check_crowd
}

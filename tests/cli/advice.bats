#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each cure that is printed fits the case, and works when it is followed.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers
load reports

# advice_for OPERF_ARGUMENT...: records, and prints the warnings of a report that shows no stacks.
advice_for() {
	operf "$@" >/dev/null 2>operf.err || fail "operf $*:" "$(<operf.err)" || return
	report -l >/dev/null
	cat warnings
}

# ending_in END FRAMES: the warnings for a made-up session whose stacks all end for that reason.
ending_in() {
	rm -rf oprofile_data
	printf '%s\n' "end $1" "100 $2" | make_session
	report -l >/dev/null
	cat warnings
}

@test "--stack-size is advised only while a larger one is accepted" {
	compile deep
	run -0 advice_for --source=perf --stack-size=8K ./deep 20 200
	assert_contains "$output" 'most end in deep, as at descend: '
	assert_contains "$output" '--stack-size=64K'
	run -0 advice_for --source=perf --stack-size=64K ./deep 20 200
	assert_lacks "$output" truncated

	run -0 advice_for --source=perf ./deep 200 200
	assert_contains "$output" '--source=bpf'
	assert_lacks "$output" '--stack-size'
	refuses 'give at most 64K' operf --source=perf --stack-size=1M true
	refuses 'no source can copy' operf --stack-size=3M true
	refuses 'give at most 64K' as_user operf --session-dir="$BATS_TEST_TMPDIR/user/s" --stack-size=1M true
}

@test "stacks that are too deep are cured by --callgraph" {
	compile deep
	run -0 advice_for --callgraph=8 ./deep 20 200
	assert_contains "$output" 'a larger --callgraph'
	run -0 advice_for --callgraph=64 ./deep 20 200
	assert_lacks "$output" truncated
}

@test "code without unwind rules is named, and the flag that is advised cures it" {
	compile deep -g0 -fno-asynchronous-unwind-tables
	run -0 advice_for ./deep 20 200
	assert_matches "$output" 'most end in deep.*-fasynchronous-unwind-tables'
	compile deep -g0 -fasynchronous-unwind-tables
	run -0 advice_for ./deep 20 200
	assert_lacks "$output" truncated
}

@test "every reason for a truncated stack has a cure, and none is frame pointers for Go or a fiber" {
	local end

	for end in {2..13}; do
		run -0 ending_in "$end" '/bin/g!runtime.mcall;/bin/g!main.f'
		assert_matches "$output" 'stacks are truncated \(truncated_[a-z_]+ 100\); .{20}'
		assert_lacks "$output" 'frame pointer'
		[ "$end" != 4 ] || assert_contains "$output" 'this Go code'
		run -0 ending_in "$end" '/lib/libboost_context.so!make_fcontext;/bin/p!f'
		assert_lacks "$output" 'frame pointer'
	done
}

@test "no larger copy is advised where a thread changes stacks" {
	run -0 ending_in 3 '/bin/p!interrupted;/lib/libc.so!__restore_rt;/bin/p!handler'
	assert_contains "$output" 'a stack of its own'
	run -0 ending_in 3 '/bin/o!caml_start_program;/bin/o!caml_program'
	assert_contains "$output" 'separate stacks'
	run -0 ending_in 3 '/bin/o!caml_program'
	assert_contains "$output" '--source=bpf'
}

@test "a signal stack is recognised in a stripped program" {
	compile stacks/signals -static -s
	run -0 advice_for --source=perf ./signals altstack
	assert_contains "$output" 'a stack of its own'
}

@test "the command that starts a missing daemon names its directory" {
	refuses "opcontrol --start --session-dir='$PWD/a b'" opcontrol --dump --session-dir="$PWD/a b"
	refuses "opcontrol --start --session-dir='$PWD/a b'" optop --session-dir="$PWD/a b"
}

@test "a recording of waits alone is not told to raise its frequency" {
	need_root
	run -0 operf --off-cpu -e TIMER:1000000000 sleep 0.1
	assert_contains "$output" 'next: opreport -l event:OFF_CPU'
	assert_contains "$(report -l event:OFF_CPU)" schedule

	background sleep 60
	wait_for grep -q '(sleep) S' "/proc/$!/stat"
	opcontrol --start --source=perf --off-cpu --pid=$! --session-dir="$PWD/s"
	run -1 opreport session:./s/samples/current/
	opcontrol --shutdown
	assert_contains "$output" 'opcontrol --dump --session-dir=./s'

	rm -r oprofile_data s
	make_session <<-'END'
		event 0 TIMER 0 1000000
		event 3 OFF_CPU 0 0
		10 /app!main
	END
	refuses 'no thread was seen to wait' opreport event:OFF_CPU
}

@test "a runtime is not told another runtime's flags" {
	echo 'let s = 0; for (const end = process.cpuUsage().user + 4e5; process.cpuUsage().user < end;)
		for (let i = 0; i < 1e6; i++) s += i % 7' >hot.js
	run -0 advice_for node hot.js
	assert_lacks "$output" '--perf-basic-prof'
	report -l --native >/dev/null
	assert_contains "$(<warnings)" 'leave out --native'
	run -0 advice_for --no-runtimes node hot.js
	assert_contains "$output" 'run node with --perf-basic-prof'
	assert_lacks "$output" '-XX:'
	run -0 advice_for --no-runtimes node --perf-basic-prof hot.js
	rm -f "/tmp/perf-$(basename isolate-*.log | cut -d- -f3).map"
	assert_lacks "$output" '--perf-basic-prof'
}

# cure_for PROGRAM FRAMES [OPREPORT_ARGUMENT...]: the warnings for truncated stacks in generated code.
cure_for() {
	rm -rf oprofile_data
	printf '%s\n' 'end 4' "10 $1!main" "100 $2" | make_session
	report -l "${@:3}" >/dev/null
	cat warnings
}

@test "a runtime that was read is not told to write a perf map" {
	for pair in java:/libjvm.so javascript:/libnode.so python:/libpython3.12.so; do
		run -0 cure_for "${pair#*:}" "[${pair%:*}]!f;[jit]!" --native
		assert_contains "$output" 'leave out --native'
		assert_lacks "$output" '-XX:'
		run -0 cure_for "${pair#*:}" '[jit]!' --native
		assert_contains "$output" 'named unless stacks or runtimes are off'
		assert_lacks "$output" 'leave out --native'
	done
	assert_contains "$(cure_for /libjvm.so '[jit]!')" 'record without --no-runtimes, on Java 17'
	assert_contains "$(cure_for /libpython3.12.so '[jit]!')" '-X perf_jit'
	assert_lacks "$(cure_for /libpython3.12.so '[python]!f;[jit]!')" '-X perf_jit'
}

@test "an event of the kernel's is cured by root, and a rare one by its count" {
	need_user_recording
	prepare_user
	if [ "$(</proc/sys/kernel/perf_event_paranoid)" = 2 ]; then
		refuses 'run as root' as_user operf -e CONTEXT_SWITCHES sleep 0.01
	fi
	run -0 as_user operf -e CONTEXT_SWITCHES:1:0:0:1 sleep 0.01
	assert_matches "$output" '0 samples.*only in the kernel, so record it as root'
	refuses 'only in the kernel, so record it as root' as_user opreport
	run -0 as_user operf -e PAGE_FAULTS:1000000 true
	assert_matches "$output" "0 samples.*lower the event's count"
	run -0 as_user operf -e PAGE_FAULTS:1 true
	assert_contains "$output" 'next: opreport'
}

@test "no samples, while a daemon runs, are cured by the --dump that is shown" {
	compile deep
	use_session --commit-interval=1h
	opcontrol --start
	./deep 1 100
	refuses 'opcontrol --dump' opreport --session-dir="$SESSION" since:-1h image:deep
	refuses 'opcontrol --dump' opreport session:./session image:deep
	eval "${stderr##*run: }"
	opreport session:./session image:deep
	opcontrol --shutdown
	refuses 'no samples' opreport session:./session image:nosuch
	assert_lacks "$stderr" --dump
}

@test "the next step that operf suggests works, whatever was separated" {
	local options

	compile deep
	for options in '-t -c' '-t -e TIMER,PAGE_FAULTS:1'; do
		# shellcheck disable=SC2086 # several options
		run -0 operf $options sh -c './deep 1 50 & ./deep 1 50; wait'
		eval "${output##*next: }"
		refuses 'no samples' opreport image:nosuch
		eval "$(cut -d "'" -f 4 <<<"$stderr")"
	done
}

@test "a report says when a newer session lies in another default place" {
	local own=$BATS_TEST_TMPDIR/user/.local/state/oprofile

	prepare_user
	[ "$EUID" = 0 ] || own=$HOME/.local/state/oprofile
	printf '%s\n' 'time 4000000000' '1 /bin/old!f' | make_session
	printf '%s\n' 'time 4000000060' '1 /bin/new!f' |
		"$OPROF_BUILD/tests/tools/make_session" "$own/samples/current"
	# The age of a session is that of its samples, not of its directory.
	touch -d '1 hour ago' "$own/samples/current"
	run -0 --separate-stderr as_user opreport
	assert_contains "$output" old
	assert_contains "$stderr" "./oprofile_data, although $own is newer; read that with --session-dir=$own"
	run -0 --separate-stderr as_user opreport session:./oprofile_data
	assert_equal "$stderr" ''

	printf '%s\n' 'time 4000000120' '1 /bin/old!f' | make_session
	run -0 --separate-stderr as_user opreport
	assert_equal "$stderr" ''
}

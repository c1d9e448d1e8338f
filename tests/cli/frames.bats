#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Code that invites a false frame: rules that are empty, wrong or absent, and frames in mid-leap.
# These rest on the unwinder, which all sources share; stacks.bats has what differs between them.
# bats file_tags=long:plain

load helpers
load abis
load stacks

# judge_calls [OPTION]: checks the session's pairs of frames against the code, into ./verdict.
judge_calls() {
	BRANCH_CACHE=$BATS_FILE_TMPDIR python3 -B "$TOP/tests/cli/judge_calls.py" "$@" \
		oprofile_data/samples/current >verdict
	head -n 20 verdict
}

count() {
	awk -v name="$1" '$1 == name && NF == 2 { print $2 }' verdict
}

@test "a true empty FDE stands, though its code branches into another function" {
	compile stacks/ruleless
	record ./ruleless true_empty 100
	assert_all ';true_empty$' "$MAIN;outer;inner;true_empty$"
}

@test "a stale return address is refused by its call, and the code then gives the true one" {
	compile stacks/ruleless
	record ./ruleless stale_top 100
	assert_all ';stale_top$' "$MAIN;outer;inner;stale_top$"
}

@test "a frame pointer leads out of code without a rule, but only if it is that code's own" {
	compile stacks/ruleless "$FRAME_POINTERS"
	record ./ruleless dispatch 100
	assert_all ';dispatch$' "$MAIN;outer;inner;dispatch$"
	record ./ruleless frameless 100
	assert_all ';frameless$' "($MAIN;outer;inner;framed|^ruleless;\[truncated\]);frameless$"
}

@test "an interpreter with computed gotos and no FDE is not misled by stale return addresses" {
	for options in -O0 -O2 "-O2 $LANDING_PADS"; do
		# shellcheck disable=SC2086
		compile stacks/threaded $options -g0 $NO_RED_ZONE -fno-omit-frame-pointer -fno-asynchronous-unwind-tables
		record ./threaded 100 indirectly
		assert_all ';interpret$' "($MAIN;outer|^threaded;\[truncated\]);interpret$"
		assert_at_least "$(share_of ';main;outer;' --focus='^interpret$')" 70
	done
}

@test "a fiber ends at its entry: Boost's, and one that starts with a return address of 0" {
	compile stacks/fibers -lboost_context
	record ./fibers
	assert_all ';spin$' '^fibers;make_fcontext;[^;]*fiber_entry[^;]*;in_fiber;spin$'
	judge_calls
	assert_equal "$(count false)" 0
	compile stacks/ruleless
	record ./ruleless fiber 100
	assert_all ';spin$' '^ruleless;fiber;spin$'
}

# On arm64 the switch is one block of instructions, which QEMU never interrupts.
# bats test_tags=x86
@test "a switch between fibers is cut as a rewrite, and no build option is advised for it" {
	compile stacks/fibers -lboost_context
	record ./fibers switch
	assert_between "$(stat_of stacks_truncated)" 1 $(($(stat_of truncated_rewritten) + 10))
	assert_lacks "$(<warnings)" unwind-tables
}

@test "a fiber that returns to a function is not called by the function before that one" {
	for tables in -fasynchronous-unwind-tables -fno-asynchronous-unwind-tables; do
		compile stacks/endless -O0 -g0 -fno-omit-frame-pointer $tables
		record ./endless fiber 100
		assert_all ';spin$' '^endless;\[truncated\];fiber;spin$'
	done
}

@test "a fiber's first function is kept, although it ends with its call" {
	compile stacks/endless -O0 -g0 -fno-omit-frame-pointer
	record ./endless called 100
	assert_all ';spin$' '^endless;(\[truncated\];)?entry;last;spin$'
}

@test "no caller is skipped in code that never returns, or in an inlined longjmp" {
	for tables in -fasynchronous-unwind-tables -fno-asynchronous-unwind-tables; do
		compile stacks/endless -O0 -g0 -fno-omit-frame-pointer $tables
		record ./endless leap 1000
		assert_all ';outer$' "$MAIN;catcher;outer$"
		assert_all ';inner$' "$MAIN;catcher;outer;inner$"
		assert_all ';leap$' "($MAIN;catcher;outer;inner|^endless;\[truncated\]);leap$"
	done
}

# bats test_tags=native
@test "a raise in OCaml is cut, and never shown under the caller of its handler" {
	cat >raises.ml <<-'EOF'
		let[@inline never] inner n = if n land 1 = 0 then raise (Failure (Sys.opaque_identity "")) else n
		let[@inline never] outer n = try 1 + inner n with Failure _ -> 0
		let run = ref outer
		let rounds n = for i = 0 to n do ignore (!run i) done
		let () = if Array.length Sys.argv > 1 then rounds 3 else while Sys.time () < 0.4 do rounds 10000 done
	EOF
	ocamlopt -o raises raises.ml
	record ./raises
	assert_all 'inner_[0-9]+$' '(outer_[0-9]+|\[truncated\]);[^;]*$'
	assert_between "$(stat_of stacks_truncated)" 0 $(($(stat_of truncated_rewritten) + 5))
	# Some processors hardly ever take an interrupt in the raise itself, but single steps do.
	"$OPROF_BUILD/tests/judge/step" 1000000 ./raises once >verdict
	assert_equal "$(count wrong)" 0
	assert_matches "$(<verdict)" '^early \(rewritten\): .*/raises\+'
}

@test "exceptions, longjmp, swapcontext and sigreturn show no call that never happened" {
	compile stacks/leaps
	for way in throw longjmp swapcontext signal; do
		record ./leaps $way 400
		judge_calls
		assert_at_least "$(count direct)" 100
		assert_equal "$way $(count false)" "$way 0"
		# In arm64's vDSO, a function follows the trampoline of signals without a gap.
		assert_equal "$(stacks_of 'rt_sigreturn;__kernel_')" ''
		assert_between "$(stat_of stacks_truncated)" 0 $(($(stat_of truncated_rewritten) + 10))
	done
}

@test "generated code without a frame pointer is unwound by its instructions" {
	compile stacks/generated
	record ./generated plain 600
	assert_all ';spin$' "($MAIN;enter|^generated;\[truncated\]);[^;]+;spin$"
	assert_at_least "$(share_of ';main;enter;' --focus='^spin$')" 90
}

@test "code in a memfd or a deleted temporary file is generated code" {
	compile stacks/generated
	for memory in memfd temporary; do
		record ./generated $memory 600
		assert_at_least "$(share_of ';main;enter;' --focus='^spin$')" 90
	done
}

@test "generated code that is replaced gets a new rule" {
	compile stacks/generated
	record ./generated replaced 600
	assert_all ';spin$' "($MAIN;enter|^generated;\[truncated\]);[^;]+;spin$"
	assert_at_least "$(share_of ';main;enter;' --focus='^spin$')" 60
}

@test "generated code that shows no rule takes its jitdump's, and without one skips no caller" {
	compile stacks/generated
	record ./generated jitdump 200
	assert_all ';spin$' "$MAIN;enter;stub;spin$"
	for frame in opaque clean; do
		record ./generated $frame 200
		assert_all ';spin$' '^generated;\[truncated\];[^;]+;spin$'
	done
}

# bats test_tags=native
@test "node's interpreter, builtins and compiled code lead back to its start" {
	record --no-runtimes node --interpreted-frames-native-stack --no-opt --no-sparkplug -e '
		for (let i = 0, s = 0; i < 3e7; i++) s = (s + i) % 1000'
	assert_between "$(share_of truncated)" 0 8
}

# bats test_tags=native
@test "no caller is skipped in the prologues and epilogues of node's code, in any tier" {
	for tier in --no-turbo-inlining --no-opt; do
		record --no-runtimes node --perf-basic-prof --no-logfile-per-isolate $tier -e '
			console.log(process.pid);
			function inner(x) { return x * 3 | 0; }
			function middle(x) { return inner(x) + inner(x + 1) | 0; }
			function outer(s) { for (let i = 0; i < 1e4; i++) s = middle(s); return s; }
			for (const start = process.cpuUsage(); process.cpuUsage(start).user < 55e4;) outer(1);' >pid
		rm "/tmp/perf-$(<pid).map"
		assert_at_least "$(share_of '[*^]outer [^;]*;[^;]*middle [^;]*;[^;]*inner ')" 3
		assert_equal "$(stacks_of '[*^]outer [^;]*;[^;]*inner ')" ''
	done
}

# record_javac OPTION...: several runs, since each compiles other methods of its own.
record_javac() {
	record --no-runtimes sh -ec 'for _ in 1 2 3 4 5 6; do javac "$@"; done' - "$@" -d . \
		"$TOP/tests/programs/stacks/Hot.java"
}

# bats test_tags=native
@test "the stacks of a JVM that is not read lead through the interpreter, with frame pointers and without" {
	record_javac -J-XX:+PreserveFramePointer
	assert_between "$(share_of truncated comm:javac)" 0 25
	record_javac
	assert_between "$(share_of truncated comm:javac)" 0 60
}

# bats test_tags=native
@test "every pair of frames in Python and perl fits its call, and a dropped frame is caught" {
	# shellcheck disable=SC2016
	record sh -c '/usr/bin/python3 -c "for i in range(2000): -1 in list(range(1000, 5000))"
		perl -e "\$h{\$_} = join q(,), split // for 1..2e5"'
	assert_between "$(share_of truncated)" 0 2
	judge_calls
	assert_at_least "$(count direct)" "$(count samples)"
	assert_equal "$(count false)" 0
	judge_calls --drop-frames
	assert_at_least "$(count false)" $(($(count samples) / 20))
}

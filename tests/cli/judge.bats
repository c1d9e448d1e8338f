#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder against two judges: gdb, and a tracer that sees every call being made.
# No source of samples takes part, so the plain build would only repeat the sanitized one.
# bats file_tags=long:plain

load helpers
load abis

count() {
	awk -v name="$1" '$1 == name && NF == 2 { print $2 }' verdict
}

# agrees STOPS [EARLY_PERCENT [MATCHED_PERCENT]]: there were that many stops, no frame was wrong,
# at most that share of the stacks ended early, and at least that share of all callers was found.
agrees() {
	grep -av SIGURG verdict | grep . | tail -n 40
	assert_at_least "$(count stops)" "$1" &&
		assert_equal "$(count wrong)" 0 &&
		assert_at_least "$(count callers)" "$(count stops)" &&
		assert_at_least "$(count matched)" "$(($(count callers) * ${3-98} / 100))" &&
		assert_between "$(count early)" 0 "$(($(count stops) * ${2-1} / 100))"
}

step() {
	"$OPROF_BUILD/tests/judge/step" "$@" >verdict
}

ask_gdb() {
	STOPS=$1 ANSWER=$OPROF_BUILD/tests/judge/answer \
		gdb -nx -batch -x "$TOP/tests/judge/ask_gdb.py" --args "${@:2}" >verdict
}

@test "every instruction from the loader's entry to exit, through signals, threads and forks" {
	compile stacks/tour
	step 1000000 ./tour
	agrees 50000 0
}

@test "a signal without a handler adds no frame" {
	compile stacks/ignores -static
	step 1000000 ./ignores
	agrees 1000 0
}

# bats test_tags=x86
@test "every instruction of a 32-bit program, whose PLT has no FDEs" {
	compile stacks/tour -m32 -fuse-ld=lld
	step 1000000 ./tour
	agrees 50000
}

@test "every instruction of a static program that has only .debug_frame, compressed" {
	compile stacks/tour -static -gz -fno-asynchronous-unwind-tables
	step 1000000 ./tour
	agrees 5000 0
}

@test "most callers are found, and none is wrong, where neither the program nor libc has FDEs" {
	CC=musl-gcc compile stacks/tour -static -g0 -fno-asynchronous-unwind-tables
	step 1000000 ./tour
	# musl's start-up code never returns, so nearly every stack lacks its outermost frames.
	agrees 2000 100 60
}

@test "every instruction of an exception and of longjmp, in either ABI" {
	for abi in "${ABIS[@]}"; do
		compile stacks/leaps "$abi" -static-libstdc++
		for way in throw longjmp; do
			step 1000000 ./leaps $way 0
			agrees 50000 5 95
			assert_contains "$(<verdict)" 'early (rewritten)'
		done
	done
}

# bats test_tags=native
@test "gdb agrees on the Python interpreter and the C++ compiler" {
	ask_gdb 1500 /usr/bin/python3 "$TOP/tests/workloads/interpret.py"
	agrees 1500
	g++ -E "$TOP/tests/workloads/compile.cc" >source.ii
	ask_gdb 500 "$(g++ -print-prog-name=cc1plus)" -quiet -O2 -fpreprocessed source.ii -o out.s
	agrees 500
}

# bats test_tags=x86
@test "gdb agrees on a 32-bit C++ program, with and without frame pointers" {
	for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
		compile stacks/containers -m32 -O1 -g0 $flag
		ask_gdb 1000 ./containers
		agrees 1000
	done
}

# bats test_tags=native
@test "an unwinder that ends every stack at the leaf fails both judges" {
	compile stacks/containers
	for judge in step:2000 ask_gdb:100; do
		stops=${judge#*:} judge=${judge%:*}
		"$judge" "$stops" ./containers
		agrees "$stops" 100 1
		LEAF_ONLY=1 "$judge" "$stops" ./containers
		assert_equal "$(count stops) $(count wrong) $(count matched)" "$stops 0 0"
		run agrees "$stops" 100 1
		assert_equal "$status" 1
	done
}

# SPDX-License-Identifier: GPL-2.0-or-later
# What the daemon records, and what it keeps.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

assert_split() {
	assert_near "$(share_of ';work;half(;|$)' "$@")" 50 3
	assert_near "$(share_of ';work;three_tenths(;|$)' "$@")" 30 3
	assert_near "$(share_of ';work;fifth(;|$)' "$@")" 20 3
}

has_threads() {
	[ "$(find "/proc/$1/task" -mindepth 1 -maxdepth 1 | wc -l)" = "$2" ]
}

has_samples() {
	[ "$(stat_of samples "${@:2}" 2>/dev/null)" -ge "$1" ] 2>/dev/null
}

@test "a 50/30/20 split is reported as such, with both CPUs busy and nothing lost" {
	compile split
	operf ./split 1000 2 >cpu_ms
	assert_split
	assert_none_lost
	assert_at_least "$(share_of '^split;(_start|clone3?|__clone3?|libc[^;]*);')" 99
	assert_near "$(stat_of samples)" "$(<cpu_ms)" 300
}

@test "the report is the same after the program is rebuilt, and after it is deleted" {
	compile split
	operf ./split 200
	opreport -l >before
	assert_matches "$(<before)" ' three_tenths$'
	compile split -Dthree_tenths=other_name -O0
	opreport -l | cmp - before
	rm split
	opreport -l | cmp - before
}

@test "an ordinary user gets complete stacks within the default limit on locked memory" {
	need_user_recording
	compile split
	as_user prlimit --memlock=8388608 operf ./split 1000
	assert_split
	assert_at_least "$(share_of '^split;_start;.*main;')" 99
}

@test "the rings shrink to fit the smallest limit on locked memory" {
	need_user_recording
	compile split
	# The kernel's allowance is for each user, and other tests may be recording as "nobody".
	NOBODY=$((1000000 + BASHPID)) as_user prlimit --memlock=0 operf --frequency=100 ./split 1000
	assert_at_least "$(share_of '^split;_start;.*main;')" 95
}

@test "attaching covers the threads that exist already, each once" {
	compile split
	background ./split 100000 3
	wait_for has_threads $! 3
	opcontrol --session-dir="$PWD/s" --pid=$! --separate=thread --commit-interval=100ms --start
	wait_for has_samples 600 --session-dir=s
	opcontrol --shutdown
	assert_equal "$(opreport --session-dir=s | grep -c 'with a thread ID')" 3
	assert_at_least "$(share_of ';work;' --session-dir=s -m all)" 99
	assert_near "$(($(stat_of samples --session-dir=s) * 100300000 / $(stat_of target_cpu_ns --session-dir=s)))" 100 15
}

@test "a dump has all that came before it, and stopping leaves out what follows" {
	compile split
	cp split unseen
	use_session --start
	./split 300
	opcontrol --dump
	assert_at_least "$(stat_of samples --session-dir=session comm:split)" 250
	opcontrol --stop
	./unseen 100
	opcontrol --shutdown
	assert_lacks "$(opreport --session-dir=session)" unseen
}

@test "several events are counted apart" {
	operf --events=TIMER:1000000,PAGE_FAULTS:10 dd if=/dev/zero of=/dev/null bs=40M count=9 conv=swab
	assert_at_least "$(stat_of samples event:TIMER)" 10
	assert_at_least "$(stat_of samples event:PAGE_FAULTS)" 3
	assert_equal "$(stat_of samples)" $(($(stat_of samples event:TIMER) + $(stat_of samples event:PAGE_FAULTS)))
}

@test "the cap on depth marks what it cuts, and no stacks means none" {
	compile split
	use_session --callgraph=2 --start
	./split 100
	opcontrol --shutdown
	assert_at_least "$(share_of '^split;\[truncated\];[^;]*;[^;]*$' --session-dir=session comm:split)" 95
	assert_at_least "$(stat_of truncated_depth --session-dir=session)" 80
	operf --no-callgraph ./split 100
	assert_equal "$(share_of '^[^;]*;[^;]*$')" 100.00
}

@test "an image filter keeps its application, and counts what it leaves out" {
	compile split
	cp split other
	use_session --image="$PWD/split" --start
	./split 100
	./other 100
	opcontrol --shutdown
	assert_equal "$(share_of '^split;' --session-dir=session)" 100.00
	assert_at_least "$(stat_of filtered --session-dir=session)" 80
}

@test "no byte of a stack reaches the session" {
	compile split
	SECRET=$(printf 'c0ffee%.0s' {1..400}) operf ./split 200
	python3 "$TOP/tests/cli/read_store.py" --payloads oprofile_data/samples/current >payloads
	grep -qa three_tenths payloads
	run ! grep -rqa c0ffeec0ffee payloads oprofile_data
}

@test "a reader written from the manual agrees with opreport" {
	compile split
	use_session --commit-interval=100ms --start
	./split 400 2
	opcontrol --shutdown
	python3 "$TOP/tests/cli/read_store.py" session/samples/current | grep -E ';(half|fifth) ' | sort >ours
	opreport --session-dir=session --format=folded | grep -E ';(half|fifth) ' | sort >theirs
	assert_matches "$(<ours)" ';main;work;half [0-9]+$'
	diff <(grep -o ';work;.*' ours | sort) <(grep -o ';work;.*' theirs | sort)
}

@test "the budget lowers the rate, and shares stay true" {
	# The period may grow to 50 ms, and a round of a few periods could keep step with it.
	compile split -DROUND_US=800000
	use_session --frequency=5000 --max-overhead=0.02 --start
	./split 4000
	opcontrol --shutdown
	assert_at_least "$(stat_of rate_changes --session-dir=session)" 1
	# Only the perf source cannot slow its timers down.
	if [ "$(stat_of source --session-dir=session)" = perf ]; then
		assert_at_least "$(stat_of thinned --session-dir=session)" 1000
	fi
	assert_between "$(stat_of samples --session-dir=session)" 1 19000
	assert_near "$(share_of ';work;half(;|$)' --session-dir=session comm:split)" 50 6
	assert_near "$(opreport --session-dir=session --format=folded comm:split | awk '{ n += $NF } END { print n }')" 20000 3000
}

@test "retention drops the oldest segments, and never from a saved session" {
	compile split
	use_session --segment-time=1s --commit-interval=100ms --max-size=256K --start
	./split 200
	opcontrol --save=kept
	before=$(find session/samples/kept -type f -exec cat {} + | cksum)
	background ./split 100000
	# Each takes a block of the disk for every file, so sixteen are well over the limit.
	wait_for compgen -G 'session/samples/current/00000016-*'
	opcontrol --shutdown
	run ! compgen -G 'session/samples/current/00000001-*'
	assert_between "$(du -ck session/samples/current/* | tail -n 1 | cut -f1)" 1 256
	assert_at_least "$(stat_of samples --session-dir=session)" 1
	assert_equal "$(find session/samples/kept -type f -exec cat {} + | cksum)" "$before"
}

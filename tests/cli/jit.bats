#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The names of generated code, in processes that reuse addresses, fork and change their user.

load helpers
load stacks

setup() {
	common_setup
	compile stacks/runtime
}

teardown() {
	[ -z "${WORKER-}" ] || kill -KILL "$WORKER"
	[ ! -e paths ] || xargs rm -f <paths
	common_teardown
}

# The percentage of the samples in generated code that have a name, all of which must be right.
named_share() {
	assert_all ';(even|odd|other|parents)$' ';(run_even;even|run_odd;odd|\[truncated\];(even|odd))$' &&
		share_of ';(even|odd)(;|$)' --focus='^run_(even|odd)$'
}

@test "functions that follow each other at one address keep nearly all their samples" {
	record ./runtime map even run odd run even run odd run even run odd run >paths
	assert_at_least "$(named_share)" 88
}

@test "a forked child has the code that its parent had at the fork, and then its own" {
	record ./runtime map even fork run map odd run >paths
	assert_at_least "$(named_share)" 60
	assert_at_least "$(share_of ';run_even;even' --focus='^run_(even|odd)$')" 20
	assert_at_least "$(share_of ';run_odd;odd' --focus='^run_(even|odd)$')" 20
}

@test "a forked child has the code of its parent's jitdump" {
	record ./runtime dump even fork run >paths
	assert_at_least "$(named_share)" 90
}

@test "the map of a server that has given up root is believed" {
	need_root
	record ./runtime map nobody even run >paths
	assert_at_least "$(named_share)" 90
	assert_lacks "$(<warnings)" "belongs to"
}

# record_worker STEP...: records only the child, from its "stop" on.
record_worker() {
	rm -f operf.err
	background ./runtime "$@" >>paths
	parent=$!
	wait_for grep -qs parents "/tmp/perf-$parent.map" "jit-$parent.dump"
	WORKER=$(pgrep -P $parent)
	wait_for grep -q '^State:.T' "/proc/$WORKER/status"
	background operf --frequency="${FREQUENCY:-4000}" --pid="$WORKER" 2>operf.err
	wait_for grep -q 'Profiler started' operf.err
	kill -CONT "$WORKER"
	WORKER=
	wait $!
	opreport --format=folded >folded
}

@test "a worker that was forked before the recording has its parent's code" {
	for file in map dump; do
		record_worker $file even fork stop run
		assert_at_least "$(named_share)" 90
	done
}

@test "such a worker has a jitdump of its own beside its parent's" {
	record_worker dump even fork dump stop run odd run
	assert_at_least "$(named_share)" 90
}

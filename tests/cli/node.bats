# SPDX-License-Identifier: GPL-2.0-or-later
# The frames of the node in PATH.

load helpers
load node
load runtime-reading

export NODE=node

has_stack() {
	folded_names 2>/dev/null | grep -E "$1" >/dev/null
}

@test "a running node's time is split 1:3 between two callers of an inlined function" {
	check_node_split
}

@test "the interpreter and the baseline compiler give that split too, at the right lines" {
	check_node_split --no-opt --no-sparkplug
	check_node_split --no-opt --always-sparkplug
}

@test "at 300 stops, as the functions rise through the tiers, the frames are those of Error().stack" {
	check_node_stops 300
}

@test "the frames are right in copies of the interpreter, and on the perf source" {
	check_node_stops 50 --interpreted-frames-native-stack --no-opt --no-sparkplug
	SOURCE=perf check_node_stops 50 --min-semi-space-size=16
}

@test "samples that are taken up after node has exited keep their lines" {
	need_bpf
	mkfifo line
	background node --interpreted-frames-native-stack --no-opt --no-sparkplug -e '
		function inner(s) { for (let i = 0; i < 1e4; i++) s += i; return s; }
		function outer() { return inner(0); }
		for (let round = 0; round < 2; round++) {
			fs.readFileSync("line");
			for (const start = process.cpuUsage(); process.cpuUsage(start).user < 15e4;) outer();
		}'
	local pid=$!

	start_operf --source=bpf --commit-interval=100ms "$ROOM_FOR_NOTES" --pid $pid
	echo >line
	wait_for has_stack ';outer;inner'
	kill -STOP "$(operf_daemon)"
	echo >line
	wait $pid
	kill -CONT "$(operf_daemon)"
	wait "$OPERF"
	assert_at_least "$(share_of ';outer \(\[eval\]:3\);inner \(\[eval\]:2\)' -g)" 30
	assert_between "$(share_of ';outer \(\[eval\](:0)?\)|;outer;' -g)" 0 1
}

@test "no call is impossible while code, closures and threads come and go" {
	check_node_churn
	SOURCE=perf check_node_churn
}

@test "a late daemon does not name code after what has replaced it since" {
	check_node_replaced --always-sparkplug --no-opt
	OPROF_SOURCE=perf check_node_replaced --always-turbofan --no-turbo-inlining
}

@test "methods, builtins, regular expressions, WebAssembly, modules and workers have their names" {
	check_node_kinds
}

@test "no caller is skipped where a function or a builtin has no frame yet, or none any more" {
	for tier in --no-turbo-inlining --no-opt --jitless; do
		record_node 8000 $tier -e '
			function inner(x) { return x * 3 | 0; }
			function middle(x) { return inner(x, 1, 2) + inner.apply(null, [x]) | 0; }
			function outer(s) { for (let i = 0; i < 1e4; i++) s = middle(s); return s; }
			for (const start = process.cpuUsage(); process.cpuUsage(start).user < 35e4;) outer(1);'
		assert_at_least "$(share_of ';outer;middle;inner')" 2
		assert_equal "$(folded_names | grep -E ';(outer;inner|<anonymous>;middle)')" ''
		assert_read 98
	done
}

@test "a function that a perf map lists too is named once" {
	"$HOLD_BACK" operf node --perf-basic-prof --no-logfile-per-isolate \
		-e "console.log(process.pid); process.argv[2] = 300; require('$PROGRAMS/split.js')" >pid
	rm "/tmp/perf-$(head -n 1 pid).map"
	assert_at_least "$(share_of ';run;both;heavy;Mixer\.mix$')" 20
	assert_equal "$(share_of '[*^~](both|heavy|light|mix) ')" 0.00
	assert_at_least "$(share_of '[*^~](run|both|heavy|light|mix) ' --native)" 20
}

@test "a V8 of an unknown version keeps its native stack, and gets one warning" {
	compile runtimes/future_node -rdynamic
	operf sh -c './future_node; ./future_node' 2>operf.err
	assert_equal "$(grep -c 'V8 99.1 is not a known version' operf.err)" 1
	assert_at_least "$(share_of ';main;')" 50
	assert_equal "$(stat_of runtime_stacks)" 0
}

# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of JavaScript's frames. Each runs $NODE, with the options of V8 that it is given.
# shellcheck source=tests/cli/paced.bash
. "${BASH_SOURCE[0]%/*}/paced.bash"

PROGRAMS=$TOP/tests/programs/runtimes

# assert_read PERCENT: at least that many stacks are complete, and have all their functions named.
assert_read() {
	assert_between "$(share_of '\[truncated\]')" 0 $((100 - $1))
	assert_between "$(share_of ';\[(unknown|jit)\]')" 0 $((100 - $1))
}

# record_node FREQUENCY ARGUMENT...: on $SOURCE, if that is set.
record_node() {
	prepare_linger
	"$HOLD_BACK" operf --frequency="$1" ${SOURCE:+--source=$SOURCE} \
		"$NODE" --require "$PROGRAMS/linger.js" "${@:2}"
}

line_of() {
	grep -n "// $1\$" "$PROGRAMS/split.js" | cut -d: -f1
}

check_node_split() {
	local pid light heavy hot

	rm -f ready operf.err
	background "$NODE" "$@" "$PROGRAMS/split.js" 60000 >ready
	wait_for test -s ready
	pid=$!
	background "$HOLD_BACK" operf --pid=$pid --frequency=4000 2>operf.err
	wait_for grep -qs started operf.err
	wait_for has_run $pid $(($(ticks_of $pid) + 250))
	kill $pid
	wait $!
	hot="Mixer\.mix \(split\.js:$(line_of hot)\)"
	light=$(share_of ";run [^;]*;both [^;]*;light \(split\.js:$(line_of "light's call")\);$hot" -g)
	heavy=$(share_of ";run [^;]*;both [^;]*;heavy \(split\.js:$(line_of "heavy's call")\);$hot" -g)
	assert_near "$(awk "BEGIN { print 100 * $light / ($light + $heavy) }")" 25 3
	assert_at_least "$heavy" 55
	assert_read 99
}

# check_node_stops STOPS [OPTION...]
check_node_stops() {
	local judged

	record_node 2000 "${@:2}" "$PROGRAMS/judge.js" "$1" >stops
	opreport --format=folded -g -f >folded
	judged=$("$TOP/tests/cli/judge_node.py" stops <folded)
	assert_at_least "$judged" $(($1 * 4 / 5))
}

check_node_churn() {
	local judged

	"$HOLD_BACK" operf --frequency=4000 ${SOURCE:+--source=$SOURCE} \
		"$NODE" --expose-gc "$PROGRAMS/churn.js" 800
	opreport --format=folded -g -f >folded
	judged=$("$TOP/tests/cli/judge_node.py" <folded)
	assert_at_least "$judged" 100
	assert_between "$(share_of '\[truncated\]')" 0 2
}

# check_node_replaced OPTION...
check_node_replaced() {
	local judged

	start_paced "$NODE" --expose-gc --no-compilation-cache "$@" "$PROGRAMS/prologues.js"
	begin_and_order 1
	catch_up
	for _ in 1 2 3; do
		with_daemon_stopped order 3
	done
	end_paced
	judged=$(opreport --format=folded -g -f | "$TOP/tests/cli/judge_node.py")
	assert_at_least "$judged" 1
}

# A function this short spends a tenth of its time in its prologue.
check_node_prologue() {
	record_node 4000 --no-maglev -e '
		function fib(n) {
			return n < 2 ? n : fib(n - 1) + fib(n - 2);
		}
		for (const start = process.cpuUsage(); process.cpuUsage(start).user < 5e5;) fib(20);'
	assert_between "$(share_of ';fib( \(\[eval\]:0\))?$' -g)" 0 2
	assert_at_least "$(share_of ';fib \(\[eval\]:3\)$' -g)" 30
}

check_node_kinds() {
	local stack

	cp "$PROGRAMS/kinds.mjs" 'all kinds.mjs'
	record_node 2000 'all kinds.mjs'
	for stack in 'Größe\.mißt𝒳;count' 'Nameless\.get area;count' 'match;([^;]*;)*RegExp: \(a\|b\)\+c\$' \
		'sort;(Builtins_ArrayPrototypeSort|sort);([^;]*;)*compare' 'repeat;resumed;count' \
		'callWasm;([^;]*;)*exported;wasm-function\[2\];spin$' 'spin;([^;]*;)?back;count' \
		'node::worker::Worker::Run.*;repeat;inWorker;count'; do
		assert_at_least "$(share_of ";$stack")" 0.3 || fail "no stack has $stack" || return
	done
	assert_contains "$(opreport --format=folded -g -f)" ";count ($PWD/all kinds.mjs:12)"
}

# SPDX-License-Identifier: GPL-2.0-or-later
# Checks of --pid that hold on every source. They need ./forks.

# attach OPERF_ARGUMENT...: returns once it records, with its pid in $OPERF and its words in ./said.
attach() {
	rm -f said
	background operf "$@" 2>said
	OPERF=$!
	wait_for grep -qsE 'Profiler started|^operf: [^wP]' said
	grep -q 'Profiler started' said || fail "$(<said)"
}

# check_forks_while_attaching OPERF_ARGUMENT...: FORKS bounds the children of each of two threads.
check_forks_while_attaching() {
	local target

	# The kernel drops an event while other BPF code runs, and a run with a loss shows nothing.
	for _ in 1 2 3 4 5; do
		rm -rf oprofile_data forks.out
		background ./forks oprofile_data/lock "${FORKS-16}" >forks.out
		target=$!
		wait_for grep -qs ready forks.out
		attach -e PAGE_FAULTS:1 --no-callgraph --pid $target "$@"
		kill -USR1 $target
		wait $target
		wait "$OPERF"
		[ "$(stat_of lost)" != 0 ] || break
	done
	assert_equal "$(stat_of lost)" 0
	opreport --format=folded | sed -nE 's/^child[0-9]+;touch ([0-9]+)$/\1/p' | sort | uniq -c >counts
	assert_equal "$(xargs <counts)" "$(tail -n 1 forks.out) 10"
}

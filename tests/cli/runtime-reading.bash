# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of when and how a runtime is read, with Python as the example. They use the source that
# the commands choose by themselves.

PYTHON=/usr/bin/python3
PROGRAMS=$TOP/tests/programs/runtimes

# count_of REGEX [OPREPORT_ARGUMENT...]: the sum of the folded stacks that match.
count_of() {
	folded_names "${@:2}" 2>/dev/null |
		REGEX=$1 awk '$0 ~ ENVIRON["REGEX"] { n += $NF } END { print n + 0 }'
}

# The ID of the daemon of ./oprofile_data.
operf_daemon() {
	cat oprofile_data/lock
}

# start_operf ARGUMENT...: $OPERF is its ID.
start_operf() {
	background operf "$@" 2>operf.err
	OPERF=$!
	wait_for grep -qs 'Profiler started' operf.err
}

stop_operf() {
	kill -INT "$OPERF"
	wait "$OPERF"
}

# The usual pass comes every 100 ms, or every 20 ms just after an exec, and would name few of these.
check_brief_processes() {
	operf sh -c "for i in 1 2 3 4 5; do sleep 0.35; $PYTHON $PROGRAMS/brief.py script; done
		$PYTHON $PROGRAMS/brief.py workers"
	assert_at_least "$(count_of '<module>;script;spin')" 130
	assert_at_least "$(count_of '<module>;workers;.*worker;spin')" 200
}

# Another program is busy meanwhile, so the perf source stops signalling and must begin again.
check_last_samples() {
	compile split
	mkfifo line
	operf sh -c "$PYTHON $PROGRAMS/brief.py wakes | { read -r ready; ./split 600; echo >line; }"
	assert_at_least "$(count_of '<module>;wakes;spin')" 35
}

check_slow_exec() {
	operf "$PYTHON" "$PROGRAMS/brief.py" execs 4
	assert_at_least "$(count_of '<module>;execs;spin')" 400
}

check_already_blocked_frames() {
	mkfifo line
	background "$PYTHON" "$PROGRAMS/brief.py" wakes >out
	wait_for test -s out
	wait_for grep -q '^State:.S' /proc/$!/status
	operf --off-cpu --pid $! --duration="${1-500ms}"
	assert_at_least "$(share_of '<module>;wakes;.*read' event:OFF_CPU)" 99
}

has_blocked_stack() {
	opcontrol --session-dir=oprofile_data --dump && [ "$(count_of "$1" event:OFF_CPU)" -gt 0 ]
}

# check_slow_memory PID REGEX READS...: the process, which is blocked in read(), stops answering
# after each of those numbers of reads. When it answers again, its wait gets the frames of REGEX.
check_slow_memory() {
	local reads

	compile runtimes/hang_memory -shared -fPIC
	for reads in "${@:3}"; do
		rm -f hung operf.err
		echo "$1" >hang
		HANG_AFTER=$reads LD_PRELOAD=$PWD/hang_memory start_operf --off-cpu --pid "$1"
		wait_for test -e hung
		wait_for has_blocked_stack 'read'
		assert_equal "$(count_of "$2" event:OFF_CPU)" 0
		rm hang
		wait_for has_blocked_stack "$2"
		stop_operf
	done
}

# assert_unharmed NAME: split.py had its frames, and no sample was lost, while NAME was damaged.
assert_unharmed() {
	assert_at_least "$(share_of '<module>;main' tgid:"$(<healthy)" --merge=all)" 75
	assert_at_least "$(stat_of samples tgid:"$(<"$1")")" 200
	assert_at_least "$(share_of ';_start;.*EvalFrameDefault' --native tgid:"$(<"$1")" --merge=all)" 50
	assert_equal "$(stat_of lost_overflow) $(stat_of lost_backlog)" '0 0'
}

# check_damaged KIND...
check_damaged() {
	local kind script="$PYTHON $PROGRAMS/split.py 1 & echo \$! >healthy;"

	for kind; do
		script+=" $PYTHON $PROGRAMS/damaged.py $kind 0.4 & echo \$! >$kind; wait \$! || exit;"
	done
	operf --separate-thread sh -c "$script wait"
	for kind; do
		assert_unharmed "$kind"
		assert_at_least "$(share_of '\[unknown\]' tgid:"$(<"$kind")" --merge=all)" 30
		assert_equal "$(count_of 'damaged;damaged' tgid:"$(<"$kind")" --merge=all)" 0
	done
}

check_hung_memory() {
	compile runtimes/hang_memory -shared -fPIC
	LD_PRELOAD=$PWD/hang_memory operf --separate-thread env -u LD_PRELOAD sh -c "
		sh -c 'echo \$\$ >hang; exec $PYTHON $PROGRAMS/split.py 0.7' &
		$PYTHON $PROGRAMS/split.py 0.7 & echo \$! >healthy; wait"
	[ -e hung ]
	assert_unharmed hang
}

check_crowd() {
	operf sh -c "$PYTHON $PROGRAMS/brief.py crowd 3; grep VmHWM /proc/\$(cat oprofile_data/lock)/status" >peak
	assert_at_least "$(stat_of runtime_stacks)" 300
	assert_at_least "$(count_of '_99_x+;spin')" 100
	assert_between "$(awk '{ print $2 }' peak)" 1 93750
}

# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of CPython's frames, for the interpreter in $PYTHON.
# shellcheck source=tests/cli/interpreters.bash
. "${BASH_SOURCE[0]%/*}/interpreters.bash"

# check_python_split [OPERF_OPTION...]
check_python_split() {
	local RUN=("$PYTHON")

	check_split split.py one three work "$@"
	assert_equal "$(share_of 'EvalFrame')" 0.00
	assert_at_least "$(share_of 'EvalFrameDefault' --native)" 50
}

check_python_stops() {
	local right wrong

	background "$PYTHON" "$PROGRAMS/stops.py" 300 ready go >seen.json
	local pid=$!

	wait_for test -e ready
	background "$HOLD_BACK" operf --source=bpf --pid $pid 2>err
	wait_for grep -q 'Profiler started' err
	touch go
	wait $pid
	wait $!
	read -r right wrong < <(opreport --format=folded -g -f |
		python3 "$TOP/tests/cli/judge_python.py" stops seen.json)
	assert_equal "$wrong" 0
	assert_at_least "$right" 280
}

check_python_churn() {
	local right wrong

	"$HOLD_BACK" operf --source=bpf --frequency=4999 "$PYTHON" "$PROGRAMS/churn.py" 2
	read -r right wrong < <(opreport --format=folded -g -f |
		python3 "$TOP/tests/cli/judge_python.py" churn)
	assert_equal "$wrong" 0
	assert_at_least "$right" 3000
}

check_python_templates() {
	check_templates "$PYTHON" "$PROGRAMS/templates.py"
}

# The daemon is stopped until the modules have run, and their code objects have been replaced.
check_python_bodies() {
	local i

	for i in {1..10}; do
		printf '%s\n' "class Made$i:" ' def kept(self): pass' ' sum(range(2000000))' \
			'sum(range(2000000))' >"body$i.py"
	done
	# A body from a .pyc file has strings of its own.
	"$PYTHON" -m compileall -q body[1-7].py
	operf --source=bpf --frequency=499 --buffer-size=1048576 "$ROOM_FOR_NOTES" "$PYTHON" -c 'if True:
		import os, signal, time
		time.sleep(0.5)
		daemon = int(open("oprofile_data/lock").read())
		os.kill(daemon, signal.SIGSTOP)
		for i in range(1, 11): __import__(f"body{i}")
		others = [f"other{i:03}" for i in range(50000)]
		os.kill(daemon, signal.SIGCONT)
		time.sleep(0.5)'
	assert_equal "$(stat_of lost_overflow)" 0
	assert_at_least "$(share_of ';<module> \(body[0-9]+.py:[0-9]\)(;|$)' -g)" 60
	assert_equal "$(opreport --format=folded | grep -oE '[^;]* \(body[0-9]+.py\)' |
		grep -vE '^(<module>|Made[0-9]+) ')" ''
	assert_at_least "$(share_of ';<module> \(body7.py:[01]\);(.*;)?Made7 \(body7.py:[03]\)' -g)" 1
}

# Each of the seven kinds has about a tenth of the samples. At the default rate, a slow processor has
# no time to copy all of the deep chain.
check_python_shapes() {
	local class='Größe\.' shape

	"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || class=
	"$HOLD_BACK" operf --source=bpf --frequency=307 --off-cpu --stack-size=16K "$PYTHON" \
		"$PROGRAMS/shapes.py"
	for shape in '<module>;consume;produce;spin' '_run;(.*;)?outer;inner;spin' \
		'<module>;sort;(.*;)?key;spin' "<module>;${class}__init__;${class}測る;spin" \
		"<module>;$(printf 'recurse;%.0s' {0..600})spin" '<module>;worker;spin' \
		'run;compress;(.*;)?deflate'; do
		assert_at_least "$(share_of "$shape(;|$)")" 4 || fail "in $shape" || return
	done
	assert_at_least "$(share_of '<module>;nap;.*sleep' event:OFF_CPU)" 1
}

# Before 3.11 the native stack is as deep, so no call of the loop is left to show where frames are missing.
check_python_cut_chain() {
	"$HOLD_BACK" operf --source=bpf --frequency=307 --callgraph=4096 --stack-size=16K "$PYTHON" \
		"$PROGRAMS/too_deep.py"
	assert_at_least "$(share_of ';recurse;spin')" 50
	assert_equal "$(share_of ';.unknown.;(recurse;)+spin')" "$(share_of ';recurse;spin')"
	assert_at_least "$(stat_of runtime_unknown)" 50
}

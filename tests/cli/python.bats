# SPDX-License-Identifier: GPL-2.0-or-later
# The frames of Debian's Python, which is static and stripped.

load helpers
load python

PYTHON=/usr/bin/python3

@test "a running Python's time is split 1:3 between two callers, at the right lines" {
	check_python_split
}

@test "the perf source gives that split too, and says that it is approximate" {
	check_python_split --source=perf
	assert_at_least "$(stat_of runtime_approximate)" 4000
}

@test "at 300 stops in three threads, the frames are those of sys._current_frames()" {
	need_bpf
	check_python_stops
}

@test "no call is impossible while functions, objects and threads come and go" {
	need_bpf
	check_python_churn
}

@test "code that differs from its predecessor only in the text of its path has its own" {
	need_bpf
	check_python_templates
}

@test "generators, coroutines, callbacks, threads, forks, deep stacks and waits, in a virtualenv" {
	need_bpf
	$PYTHON -m venv --without-pip --copies venv
	PYTHON=$PWD/venv/bin/python
	check_python_shapes
}

@test "a chain that is too long to copy ends in an unknown frame, and is counted" {
	need_bpf
	check_python_cut_chain
}

@test "the bodies of modules and classes are named after their code has been freed" {
	need_bpf
	check_python_bodies
}

@test "a program that embeds libpython has them too" {
	operf gdb -nx -batch -ex "python import runpy, sys; sys.argv = ['', '0.7']" \
		-ex "python runpy.run_path('$PROGRAMS/split.py')"
	assert_at_least "$(share_of ';run_path;.*;<module>;main;three;work')" 20
}

@test "a Python of an unknown version keeps its native stack, and gets one warning" {
	compile runtimes/future_python -rdynamic
	run --separate-stderr operf sh -c './future_python; ./future_python'
	# shellcheck disable=SC2154 # bats sets it.
	assert_equal "$(grep -c 'future_python has only native frames: version 3.99' <<<"$stderr")" 1
	assert_at_least "$(share_of 'main;PyEval_EvalFrameEx')" 80
	assert_equal "$(stat_of runtime_stacks)" 0
}

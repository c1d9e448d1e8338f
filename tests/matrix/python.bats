# SPDX-License-Identifier: GPL-2.0-or-later
# Every release of CPython whose frames are read.

load conda
load ../cli/python

# check_release NAME SPEC
check_release() {
	local check

	need_bpf
	# shellcheck disable=SC2034 # The checks read it.
	PYTHON=$(conda_env "$@")/bin/python
	for check in split 'split --source=perf' stops churn templates bodies shapes cut_chain; do
		cd "$(mktemp -d -p "$BATS_TEST_TMPDIR/work")" || return
		# shellcheck disable=SC2086 # It may have an option.
		check_python_$check
	done
}

@test "CPython 3.9" {
	check_release py39 python=3.9
}

@test "CPython 3.10" {
	check_release py310 python=3.10
}

@test "CPython 3.11" {
	check_release py311 python=3.11
}

@test "CPython 3.12" {
	check_release py312 python=3.12
}

@test "CPython 3.13" {
	check_release py313 python=3.13
}

@test "CPython 3.14" {
	check_release py314 python=3.14
}

@test "CPython 3.13 without the GIL" {
	check_release py313t python-freethreading=3.13
}

@test "CPython 3.14 without the GIL" {
	check_release py314t python-freethreading=3.14
}

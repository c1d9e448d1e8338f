# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of the reports on made-up sessions, which are in ./oprofile_data.

# make_session [NAME] <SCRIPT: tests/tools/make_session.c has the script's words.
make_session() {
	"$OPROF_BUILD/tests/tools/make_session" "oprofile_data/samples/${1:-current}"
}

# report ARGUMENT...: opreport's rows, with single blanks. Its warnings are left in ./warnings.
report() {
	opreport -n "$@" >report.out 2>warnings || fail "opreport $*:" "$(<warnings)" || return
	sed -E 's/[ \t]+/ /g; s/^ //; /^-+$/d' report.out
}

# assert_report ARGUMENT... <EXPECTED
assert_report() {
	assert_equal "$(report "$@")" "$(cat)"
}

# pprof_totals [OPREPORT_ARGUMENT...]: "TYPE/UNIT TOTAL" for each value.
pprof_totals() {
	PYTHONPATH=$TOP/tests/cli python3 -B -c 'import sys, read_reports
for name, total in read_reports.read_pprof_totals(sys.argv[1:]).items(): print(name, total)' "$@"
}

# two_functions NAME PARSE WALK [BUILD]
two_functions() {
	make_session "$1" <<-END
		time 1000000000
		$2 /app$4!main;/app$4!parse
		time 1000000009
		$3 /app$4!main;/app$4!walk;/app$4!walk
		1000 /app$4!main;/app$4!parse;/lib/libc.so!read;vmlinux!vfs_read
	END
}

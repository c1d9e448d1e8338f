# SPDX-License-Identifier: GPL-2.0-or-later
# These test what scripts/demo prints. tests/matrix has it install and build as well, and
# tests/guest/demo.bats has it record through sudo.
# shellcheck disable=SC2154 # bats sets stderr.

load helpers

# demo BIN COMMAND...: runs the demo on the commands in BIN.
demo() {
	OPROF_BIN=$1 OPROF_BUILD=$PWD/build "$TOP/scripts/demo" "${@:2}"
}

@test "the demo warns once of missing names, and passes on its command's status" {
	compile split -s
	run -3 --separate-stderr demo "$OPROF_BUILD" sh -c './split 300; exit 3'
	assert_matches "$output" '^ *[0-9]+ +[0-9.]+ split$'
	assert_equal "$(grep -c 'in functions with no name' <<<"$stderr")" 1
	assert_contains "$(<build/demo/report.html)" split
}

@test "the demo hides no warning or error that only one report has" {
	mkdir bin
	ln -s "$OPROF_BUILD"/{opcontrol,oprofiled} bin/
	cat >bin/opreport <<-END
		#!/bin/sh
		echo "warning of all" >&2
		echo "warning of \$2" >&2
		[ "\$2" != --format=html ]
	END
	chmod +x bin/opreport
	run -1 --separate-stderr demo "$PWD/bin" true
	assert_equal "$(grep '^warning of' <<<"$stderr")" \
		"$(printf 'warning of %s\n' all '' -l --format=folded --stats --format=html)"
}

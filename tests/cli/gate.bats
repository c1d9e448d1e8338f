#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A comparison reads each side where it was told to, and never passes on nothing.
# shellcheck disable=SC1083,SC2154 # the braces are opreport's, and bats sets stderr

load helpers
load reports

# side DIR PARSE EMIT: a session with that many samples in each of two functions.
side() {
	"$OPROF_BUILD/tests/tools/make_session" "$1/samples/current" <<-EOF
		app /bin/p
		$2 /bin/p!main;/bin/p!parse
		$3 /bin/p!main;/bin/p!emit
	EOF
}

setup() {
	common_setup
	side a 500 500
	side b 500 2000
}

@test "--session-dir in braces belongs to that side, and overrules one outside" {
	run -2 --separate-stderr opreport --fail-above=5 { --session-dir=a } { --session-dir=b }
	assert_contains "$stderr" 'emit went from 50.0% to 80.0%'
	run -0 opreport --fail-above=5 { --session-dir=b } { --session-dir=a }
	run -2 opreport --fail-above=5 { --session-dir a } {} --session-dir=b
	run -2 opreport --fail-above=5 --session-dir=a {} { --session-dir=b }
}

@test "a filter in braces belongs to that side" {
	run -2 --separate-stderr opreport --fail-above=5 { session:./a } { session:./b -e parse }
	assert_contains "$stderr" 'emit went from 50.0% to 100.0%'
}

@test "a name that only one side lacks is said to be missing there" {
	printf '%s\n' 'app /bin/p' '500 /bin/p!'{parse,added} | make_session
	run -0 --separate-stderr opreport -i parse,added { session:./a } {}
	assert_contains "$stderr" "the old side: --include-symbols: no sampled function is called 'added'"
	assert_lacks "$stderr" 'the new side'
}

@test "an empty side is an error in every format" {
	local format

	"$OPROF_BUILD/tests/tools/make_session" empty/samples/current </dev/null
	for format in text json folded html; do
		set -- opreport --fail-above=5 --format=$format
		refuses 'the old side: no samples' "$@" { session:./empty } { session:./b }
		refuses 'the new side: no samples' "$@" { session:./a } { session:./b comm:nosuch }
		refuses "called 'nosuch'" "$@" -i nosuch { session:./a } { session:./b }
		refuses 'no samples are left' "$@" -e parse,emit { session:./a } { session:./b }
		refuses 'no samples are left' "$@" { session:./a --focus=nosuch } { session:./b }
	done
}

@test "a session is not compared with itself, however it is named" {
	ln -s a link
	run -0 --separate-stderr opreport --session-dir=a {} {}
	assert_matches "$stderr" 'warning: .*with itself'
	refuses 'with itself' opreport --fail-above=5 --session-dir=a {} {}
	refuses 'with itself' opreport --fail-above=5 { session:./a } { session:./link }
	refuses 'with itself' opreport --fail-above=5 { --session-dir=a } { session:"$PWD/a" }
	refuses 'with itself' opreport --fail-above=5 session:./a { image:p } { image:/bin/p }
	refuses 'with itself' opreport --fail-above=5 session:./a { --focus=main } {}
}

@test "a session is not compared with its copy or its archive" {
	cp -r a copy
	oparchive --session-dir=a -o archive 2>warnings
	refuses 'one recording' opreport --fail-above=5 { session:./a } { session:./copy }
	refuses 'one recording' opreport --fail-above=5 { session:./a } { archive:archive }

	printf '%s\n' 'time 2000' 'app /bin/p' '500 /bin/p!main;/bin/p!'{parse,emit} | make_session
	run -0 --separate-stderr opreport --fail-above=5 { session:./a } { session:current }
	assert_equal "$stderr" ''
}

@test "sides that differ are compared, even if they have as many samples" {
	printf '%s\n' 'app /bin/p' '500 /bin/p!main;/bin/p!'{parse,emit} | make_session
	run -2 opreport --fail-above=5 { --focus=parse } { -i emit }
}

@test "a gate warns of sides that overlap" {
	printf '%s\n' 'time 1000' '500 /bin/p!'{parse,emit} commit 'time 2000' \
		'510 /bin/p!'{parse,emit} | make_session
	run -0 --separate-stderr opreport --fail-above=5 { since:@500 } { since:@1500 }
	assert_contains "$stderr" 'the sides overlap'
	run -2 --separate-stderr opreport --fail-above=5 session:./a {} { session:./b }
	assert_contains "$stderr" 'the sides overlap'
}

@test "two parts of one session can be compared, even if they are alike" {
	make_session <<-EOF
		time 1000
		500 /bin/p!parse
		500 /bin/p!emit
		commit
		time 2000
		500 /bin/p!parse
		500 /bin/p!emit
	EOF
	run -0 --separate-stderr opreport --fail-above=5 { until:@1500 } { since:@1500 }
	assert_equal "$stderr" ''
}

@test "a gate that could not have failed says so" {
	side few 1 1
	run -0 --separate-stderr opreport --fail-above=5 { session:./a } { session:./few }
	assert_contains "$stderr" 'too few samples'
	run -0 --separate-stderr opreport --fail-above=5 { session:./few } { session:./b }
	assert_contains "$stderr" 'too few samples'
	run -0 --separate-stderr opreport --fail-above=5 -i emit { session:./a } { session:./b }
	assert_contains "$stderr" 'only one function'
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../cli/helpers
load copies

@test "after 20,000 binaries and one of a million functions, memory is bounded and stacks are whole" {
	compile stacks/named -DNAME=deep -DFRAME=1000 -g0 "$MODEL_ID" -o model
	awk 'BEGIN { for (i = 0; i < 1e6; i++) printf ".globl f%d\n.type f%d,@function\nf%d: ret\n.size f%d,1\n", i, i, i, i
		print ".section .note.GNU-stack,\"\",@progbits" }' >many.s
	compile stacks/named -DNAME=among_many -o huge many.s
	compile stacks/named -DNAME=last_of_all -DFRAME=3000 -o last
	make_copies model 20000
	use_session --start
	for program in bin/*; do
		"$program" 2
	done
	./huge 200
	./last 200
	opcontrol --dump
	assert_between "$(awk '/^RssAnon/ { print $2 }' "/proc/$(<session/lock)/status")" 1 62500
	opcontrol --shutdown
	assert_none_lost --session-dir=session
	assert_at_least "$(share_of '^huge;_start;.*;main;run;among_many' --session-dir=session comm:huge)" 90
	assert_at_least "$(share_of '^last;_start;.*;main;run;last_of_all' --session-dir=session comm:last)" 90
	assert_at_least "$(share_of ';_start;.*;main;run;deep' --session-dir=session --focus='^deep$')" 99
}

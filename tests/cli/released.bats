#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A session of each released format, as that release stored it. None of these files may ever change.

load helpers
load reports

@test "format 1.0 opens whole" {
	session=session:$TOP/tests/cli/released/1.0
	assert_report --format=folded "$session" <<-'END'
		app;[truncated];walk;walk 4
		app;main;parse 50
		app;main;parse;read;vfs_read_[k] 10
		other\xff;main;read 16
	END
	assert_report --format=folded "$session" host:web1 cgroup:web.service since:@1767225650 \
		<<<'other\xff;main;read 16'
	assert_report --format=folded "$session" event:OFF_CPU <<<'other\xff;main;nanosleep;[sleep] 10000'
	assert_matches "$(report --probes "$session")" '^3 25.20ms 8.40ms .* libc.so read$'
	assert_equal "$(stat_of lost "$session") $(stat_of partial "$session")" '3 0'
}

@test "formats 1.0 to 1.3 are x86, whichever machine reads them" {
	for version in 1.0 1.1 1.2 1.3; do
		assert_equal "$(report --format=json "session:$TOP/tests/cli/released/$version" |
			jq -c '[.functions[].machine // empty] | unique')" '["x86-64"]'
	done
}

@test "a session says which machine each image is for" {
	make_session <<-'END'
		event 0 CPU_CLOCK 0 1000000
		machine 183
		3 /bin/a!main;[python]!f;/bin/a!run;vmlinux!schedule
		machine 40
		2 /bin/b!old
		machine 62
		1 /bin/c!other
		close
	END
	assert_equal "$(report --format=json |
		jq -r '[.functions[] | "\(.name)=\(.machine)"] | sort | join(" ")')" \
		'f=null main=arm64 old=arm other=x86-64 schedule=arm64'
}

@test "format 1.1 opens whole" {
	session=session:$TOP/tests/cli/released/1.1
	assert_report --format=folded "$session" <<-'END'
		app;[truncated];parse 9
		app;main;parse 50
	END
	assert_equal "$(for name in truncated_{rewritten,notes_lost,too_many_mappings} over_budget_ns partial; do
		stat_of "$name" "$session"
	done | xargs)" '2 3 4 5000 0'
	assert_report --format=folded "$session" event:OFF_CPU <<<'app;main;nanosleep;[sleep] 2250000'
	assert_report --format=folded "$session" event:OFF_CPU since:@1767225601 until:@1767225602 \
		<<<'app;main;nanosleep;[sleep] 1000000'
}

@test "format 1.2 opens whole" {
	session=session:$TOP/tests/cli/released/1.2
	assert_report --format=folded "$session" <<-'END'
		gzip;[truncated];main 2
		gzip;main 6
		main;main;serve 40
	END
	TZ=UTC assert_report --processes "$session" <<-'END'
		40 83.3333 700 54321 2025-12-31T23:50:00+0000 store store-check store.service store --port 7000
		8 16.6667 others - - gzip gzip - -
	END
	assert_equal "$(for name in truncated_pid_namespace tasks_timed cgroup_gap_ns cgroups_missed partial; do
		stat_of "$name" "$session"
	done | xargs)" '2 9 4000 1 0'
}

@test "format 1.3 opens whole" {
	session=session:$TOP/tests/cli/released/1.3
	assert_report --format=folded -g -f "$session" <<-'END'
		java;com.x.A.main (com/x/A.java:3);com.x.A.f (com/x/A.java:8) 9
		python3;[truncated];<module> (/srv/app.py:22);[unknown];deflate 2
		python3;main;<module> (/srv/app.py:20);Parser.parse (/srv/parser.py:5) 30
		python3;main;<module> (/srv/app.py:21);[unknown];list_sort 4
	END
	assert_report --format=folded --native "$session" app:python3 <<-'END'
		python3;[truncated];deflate 2
		python3;main;_PyEval_EvalFrameDefault 30
		python3;main;_PyEval_EvalFrameDefault;list_sort 4
	END
	assert_report -g -i Parser.parse "$session" <<<'30 100.000 parser.py:3 parser.py Parser.parse'
	assert_equal "$(for name in runtime_{stacks,unknown,approximate} partial; do
		stat_of "$name" "$session"
	done | xargs)" '45 4 36 0'
}

@test "format 1.4 opens whole" {
	session=session:$TOP/tests/cli/released/1.4
	assert_report --format=folded "$session" <<-'END'
		vcpu;main;emulate 10
		vcpu;main;run;[guest] 30
	END
	assert_report --format=folded "$session" event:INST_RETIRED <<<'vcpu;main;emulate 20'
	assert_equal "$(report --format=json "$session" | jq -r '
		(.events[] | "\(.scaled) \(.enabled_ms) \(.running_ms) \(.absent_ms)"),
		(.functions | sort_by(.name)[] | "\(.name)=\(.machine)")' | xargs)" \
		'false 32 32 8 true 32 8 0 [guest]=null emulate=arm64 main=arm64 run=arm64'
	assert_matches "$(pprof_totals "$session")" '^cpu/nanoseconds 32000000$'
	assert_equal "$(stat_of cpu_estimated_ns "$session") $(stat_of partial "$session")" '7000 0'
}

@test "format 1.5 opens whole, from its samples and from its summary" {
	session=session:$TOP/tests/cli/released/1.5
	assert_report --format=folded "$session" <<-'END'
		app;[truncated];parse 9
		app;main;parse 50
		other;main 7
	END
	assert_equal "$(stat_of truncated_frame_pointers "$session") $(stat_of partial "$session")" '9 0'
	cp -r "${session#*:}" copy
	rm -r copy/*/images
	for session in "$session" session:./copy; do
		assert_equal "$(TZ=UTC report --timeline --interval=1m "$session" | awk '{ print $2, $NF }' | xargs)" \
			'59 app 7 other'
		assert_equal "$(grep -vc frame_pointers warnings)" 0
	done
}

# tests/cli/fleet.bats reads its list of dropped segments.
@test "format 1.6 opens whole" {
	assert_report --format=folded "session:$TOP/tests/cli/released/1.6" <<<'app;main;parse 5'
	assert_equal "$(<warnings)" ''
}

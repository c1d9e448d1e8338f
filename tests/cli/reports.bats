#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opreport on made-up sessions of our own, in which every figure is known.

load helpers
load reports

usual_session() {
	make_session "$@" <<-'END'
		50 /app!main;/app!parse
		20 /app!main;/app!walk;/app!walk;/app!walk
		10 /app!main;/app!parse;/lib/libc.so!read;vmlinux!vfs_read
		end 3
		4 /app!walk;/app!walk
		end 1
		app /bin/other
		comm other
		cgroup /system.slice/web.service/a
		16 /bin/other!main;/lib/libc.so!read
	END
}

@test "every view adds up to the same total" {
	usual_session
	assert_report <<-'END'
		84 84.0000 app
		74 88.0952 app
		10 11.9048 vmlinux
		16 16.0000 other
		16 100.000 libc.so
	END
	assert_report -l <<-'END'
		50 50.0000 app app parse
		24 24.0000 app app walk
		16 16.0000 libc.so other read
		10 10.0000 vmlinux app vfs_read
	END
	assert_report --format=folded <<-'END'
		app;[truncated];walk;walk 4
		app;main;parse 50
		app;main;parse;read;vfs_read_[k] 10
		app;main;walk;walk;walk 20
		other;main;read 16
	END
	assert_equal "$(stat_of samples) $(stat_of stacks_complete) $(stat_of truncated_stack_copy)" \
		"100 96 4"
	assert_equal "$(stat_of source) $(stat_of lost) $(<warnings)" "perf 0 "
}

@test "a stack counts once for a call, however it recurses" {
	usual_session
	assert_report -c -i walk <<-'END'
		4 8.3333 [truncated]
		20 41.6667 main
		24 50.0000 walk
		24 100.000 walk
		24 50.0000 walk
		24 50.0000 walk [self]
	END
}

@test "without separation a library stands by itself, and app: still finds its user" {
	make_session <<-'END'
		flags 0
		3 /app!main;/lib/libc.so!read
		app /bin/other
		1 /bin/other!main;/lib/libc.so!read
	END
	assert_report <<<'4 100.000 libc.so'
	assert_report -l app:other <<<'1 100.000 read'
	assert_matches "$(report -c)" '^3 75.0000 app main$'
}

@test "shares follow the weights when the rate changes" {
	make_session <<-'END'
		100 /app!before
		weight 4000000
		75 /app!after
	END
	assert_report -l <<-'END'
		300 75.0000 after
		100 25.0000 before
	END
	assert_equal "$(stat_of samples)" 175
}

@test "uneven weights round without bias, and alike with and without stacks" {
	{
		echo 'weight 1400000'
		for i in {1..1000}; do echo "1 /app!caller$((i / 200));/app!f$((i % 200))"; done
	} | make_session
	assert_near "$(report | cut -d ' ' -f 1)" 1400 25
	assert_equal "$(report --format=folded | awk '{ n += $2 } END { print n }')" \
		"$(report | cut -d ' ' -f 1)"
}

@test "comm:, cgroup:, images, --focus and --ignore select" {
	usual_session
	local other='other;main;read 16' word

	for word in 'comm:oth*' cgroup:/system.slice cgroup:web.service image:/bin/other other \
		cgroup:/sys/fs/cgroup/system.slice/web.service/ image-exclude:/app; do
		assert_report --format=folded "$word" <<<"$other"
	done
	refuses "match 'cgroup:/system'" opreport cgroup:/system
	assert_report -l /boot/vmlinux-6.1 <<<'10 100.000 vmlinux vfs_read'
	assert_report -l --focus='^pars' --ignore=vfs_ <<<'50 100.000 parse'
	refuses "left by --focus" opreport --focus=absent
	refuses "--ignore=(" opreport '--ignore=('
}

@test "two builds at one path are two images" {
	make_session <<-'END'
		1 /app#aa!old_fn
		3 /app#bb!new_fn
	END
	assert_report -l <<-'END'
		3 75.0000 app@bbbbbbbb new_fn
		1 25.0000 app@aaaaaaaa old_fn
	END
}

@test "blocked time is in microseconds, apart from CPU time unless --wall adds them" {
	make_session <<-'END'
		event 0 TIMER 0 1000000
		event 3 OFF_CPU 0 0
		10 /app!main;/app!work
		use 1
		weight 12500000
		2 /app!main;/app!nap
		tag 1
		weight 5000000
		1 /app!main;/app!work
	END
	assert_report -l <<<'10 100.000 work'
	assert_report --format=folded event:OFF_CPU <<-'END'
		app;main;nap;[sleep] 25000
		app;main;work;[runnable] 5000
	END
	assert_report -l --wall <<-'END'
		25000 62.5000 nap
		15000 37.5000 work
	END
	usual_session plain
	refuses "--off-cpu" opreport --wall session:plain
}

@test "columns differ in one way, and the refusal says what to merge" {
	make_session <<-'END'
		tgid 7
		tid 7
		cpu 0
		1 /app!f
		tid 8
		cpu 1
		2 /app!f
	END
	refuses "--merge=cpu" opreport -l
	assert_report -l -m cpu <<<'1 100.000 2 100.000 f'
	assert_report --format=folded <<<'app;f 3'
	opreport -X -d | xmllint --noout -
}

@test "sessions are summed, excluded, compared, and picked by host" {
	make_session a <<<$'host alpha\n6 /v1/app!f\n2 /v1/app!gone'
	make_session b <<<$'host beta\n1 /v2/app#2!f\n1 /v2/app#2!new'
	assert_equal "$(stat_of samples session:a,b,./oprofile_data/samples/a)" 10
	assert_equal "$(stat_of samples session:a,b session-exclude:a)" 2
	assert_report -l session:a,b '{' host:alpha '}' '{' 'host:b*' '}' <<-'END'
		2 --- ---~ app gone
		1 50.0000 -33.3333~ app f
		1 50.0000 +++~ app new
	END
	refuses "only one side" opreport -l '{' session:a '}'
	refuses "cannot compare two" opreport -c '{' session:a '}' '{' session:b '}'
}

history() {
	make_session <<-'END'
		time 1767236400
		500 /app!night
		commit
		time 1767236459
		app /bin/backup
		1500 /bin/backup!copy
		close
		time 1767268800
		app /app
		250 /app!noon
	END
}

@test "since: and until: select by time, on either side of a comparison" {
	history
	export TZ=CET-1
	assert_equal "$(stat_of samples since:2026-01-01T04:00:01 'until:2026-01-01 13:00')" 1500
	assert_equal "$(stat_of samples since:2026-01-01 12:00Z)" 250
	assert_report -l image:/app '{' until:2026-01-01T05:00 '}' '{' since:2026-01-01T05:00 '}' <<-'END'
		500 --- --- night
		250 100.000 +++ noon
	END
	refuses "2026-03-04T03:00" opreport since:03/04/2026
	refuses "--sessions" opreport since:2026-01-02
}

@test "--timeline shows the load by application, and --sessions what is stored" {
	history
	export TZ=UTC
	assert_report --timeline --interval=1s <<-'END'
		2026-01-01T03:00:00+0000 500 100.000 0.50 |##### | app
		2026-01-01T03:00:59+0000 1500 100.000 1.50 |############### | backup
		2026-01-01T12:00:00+0000 250 100.000 0.25 |### | app
	END
	assert_report --timeline --interval=1m -t 50 until:2026-01-01T04:00 <<-'END'
		2026-01-01T03:00:00+0000 1500 75.0000 0.03 | | backup
		2026-01-01T03:00:00+0000 500 25.0000 0.01 | | [other]
	END
	assert_matches "$(report --sessions)" \
		'^current 2026-01-01T03:00:00\+0000 2026-01-01T12:00:01\+0000 2250 0 [0-9.]+K closed here$'
}

@test "a weak profile gets a warning with its cure" {
	local line expected cure n=0

	while IFS='|' read -r line expected cure; do
		n=$((n + 1))
		printf '%s\n' "$line" '300 /app!f' | make_session $n
		report -l session:$n >/dev/null
		assert_matches "$(<warnings)" "^opreport: warning: .*$expected.*; .*$cure"
		assert_equal "$(wc -l <warnings)" 1
	done <<-'END'
		lost_overflow 100|100 samples \(25.0%\) were lost|--frequency
		lost_disk 1|lost_disk|disk
		notes_lost 2|2 records of forks|buffer
		throttled 3|throttled sampling 3 times|perf_event_max_sample_rate
		target_cpu_ns 1200000000|250 Hz was achieved, not 1000|--frequency
		cpu_gap_ns 50000000|unsampled for up to 0.050 s|module
		end 2|100.0% of the stacks are truncated|--callgraph
		flags 32|time in the kernel|perf_event_paranoid
		100 no-vmlinux!|hidden, so 25.0%|kptr_restrict
		100 unlisted!|25.0% of the samples are in functions with no name|seccomp
		100 /lib/libfoo.so!|no name, in /lib/libfoo.so \(25.0%\)|DEBUGINFOD_URLS
	END
	assert_matches "$(report -l session:$n)" ' libfoo\.so\+0x1a2b0$'
}

@test "any bytes in names stay text, one record on a line, and distinct" {
	make_session <<-'END'
		app /a {b}/\xff
		comm a) b 12\x0a;x
		1 /a {b}/\xff!\x01"'&<T></script>\
		comm [net 0]
		2 /a {b}/\xff!_RINvCs1_4demo4spinAhj4_EB2_
		app /a {b}/\xfe
		comm caf\xc3
		4 /a {b}/\xfe!f
	END
	assert_report --format=folded <<-'END'
		[net 0];demo::spin::<[u8\x3b 4]> 2
		a) b 12\x0a\x3bx;\x01"'&<T></script>\ 1
		caf\xc3;f 4
	END
	assert_report -f <<-'END'
		4 57.1429 /a {b}/\xfe
		3 42.8571 /a {b}/\xff
	END
	assert_equal "$(report -l 'comm:[net 0]')" '2 100.000 demo::spin::<[u8; 4]>'
	for options in -l -cgf -d --timeline -Xc -Xd; do
		opreport "$options" 2>/dev/null | iconv -f UTF-8 -t UTF-8 >text
		assert_equal "$(tr -d '\n[:print:]' <text)" ""
	done
	assert_equal "$(opreport -X | xmllint --xpath 'string(//symboldata[@id=2]/@name)' -)" \
		'\x01"'\''&<T></script>'\\
}

@test "-o writes a whole file or leaves the old one" {
	usual_session
	echo old >kept
	refuses "no samples" opreport -o kept image:/none
	assert_equal "$(<kept)" old
	ln -s kept link
	opreport -l -o link
	assert_equal "$(<kept)" "$(opreport -l)"
	refuses "No space left" opreport -l -o /dev/full
	refuses "No space left" sh -c 'opreport -l >/dev/full'
	refuses "cannot write absent/x" opreport -o absent/x
}

@test "bad requests get one line with a cure" {
	refuses "operf" opreport --session-dir=nowhere
	mkdir -p oprofile_data/samples/current
	refuses "no samples in" opreport
	usual_session
	refuses "choose from text, xml" opreport --format=yaml
	refuses "--accumulated cannot go with --format=xml" opreport -X -a
	refuses "--merge=lib" opreport -x -m lib
	refuses "bad value 'x'" opreport tid:x
	refuses "has no value" opreport image:
	refuses "archive" opreport archive:absent
	refuses "--help" opreport --bogus
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The page, as one file and from opreport --serve.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports

# serve [ARGUMENT...]: sets URL and SERVER.
serve() {
	rm -f address
	background opreport --serve "$@" >address
	SERVER=$!
	wait_for test -s address
	URL=$(<address)
}

# Three hours on two hosts, with a spike of one second in the middle.
three_hours() {
	local start=1000000800 minute

	for minute in {0..180..5}; do
		printf '%s\n' "time $((start + minute * 60))" 'app /bin/db' 'comm db' \
			'cgroup /system.slice/db.service' "$((100 + minute)) /bin/db!main;/bin/db!query" \
			'app /bin/web' 'comm acceptor' "cgroup /system.slice/docker-$(printf 'ab%.0s' {1..32}).scope" \
			'50 /bin/web!main;/bin/web!accept' 'comm worker' '30 /bin/web!main;/bin/web!render'
		[ "$minute" != 120 ] || echo '900 /bin/web!main;/bin/web!spike'
		((minute % 30)) && echo commit || echo close
	done | make_session
	make_session <<-END
		host other
		time $start
		app /bin/db
		77 /bin/db!main;/bin/db!backup
	END
}

@test "the page zooms, searches, selects a range and compares, with no error and no request" {
	not_under_sanitizers "the browser is the same"
	two_functions old 6000 3000
	two_functions current 6000 6000
	opreport --format=html -o page.html
	opreport --format=html -o compared.html '{' session:old '}' '{' '}'
	make_session odd <<-'END'
		comm \x1b[31m\xe2\x82
		9 /a\xff!main;/a\xff!</script><img\x20src=x\x20onerror=alert(1)><!--"\&\x01
	END
	opreport --format=html -o odd.html session:odd
	opreport --format=html -o focused.html --focus=walk
	make_session names <<-END
		1000 /app!main;/app!operator<;/app!$(printf 'long%.0s' {1..100})
		1 /app!main;/app!operator()
		end 3
		10 /app!stray
	END
	{
		echo '10000 /app!main;/app!wide'
		seq -f '1 /app!main;/app!f%g' 5000
	} | make_session narrow
	make_session waits <<-'END'
		event 0 TIMER 0 1000000
		event 3 OFF_CPU 0 0
		30 /app!main
		use 1
		weight 10000000
		2 /app!main;/app!nap
		weight 50000000
		peak 50000000
		1 /app!main;/app!nap
	END
	for name in names narrow waits; do
		opreport --format=html -o $name.html session:$name
	done
	compile split
	operf -d real ./split 200 >/dev/null
	opreport --format=html -o real.html --session-dir=real
	timeout 200 python3 "$TOP/tests/cli/page.py"
}

@test "the search's regular expressions match as the browser's own do" {
	not_under_sanitizers "no C runs"
	node "$TOP/tests/cli/pattern.js" "$TOP/utils/opreport/page/pattern.js"
}

@test "Firefox draws the page too" {
	not_under_sanitizers "the browser is the same"
	two_functions current 7000 3000
	opreport --format=html -o page.html
	run -0 timeout 200 python3 "$TOP/tests/cli/firefox.py" page.html
	assert_equal "${lines[*]::4}" '11,000 samples drawn parse walk'
}

@test "served or in a file, the page has the figures of the text reports for all that it selects" {
	not_under_sanitizers "the browser is the same"
	three_hours
	opreport --format=html -o page.html
	serve
	timeout 200 python3 "$TOP/tests/cli/explore.py" history "$URL"
}

@test "threads get tracks and a flame chart, and the server has any function's code" {
	not_under_sanitizers "the browser is the same"
	need_root
	compile turns
	operf --separate-thread --off-cpu --tick=1ms ./turns
	assert_at_least "$(report --timeline --interval=1ms | wc -l)" 100
	opreport --format=html -o page.html
	serve
	timeout 200 python3 "$TOP/tests/cli/explore.py" threads "$URL"
}

@test "the live mode follows the daemon" {
	not_under_sanitizers "the browser is the same"
	compile split
	background operf ./split 100000 >/dev/null
	recorder=$!
	wait_for test -S oprofile_data/control
	serve
	timeout 200 python3 "$TOP/tests/cli/explore.py" live "$URL"
	kill -INT $recorder
}

@test "the server answers only its own address, stays flat, and drops what nobody waits for" {
	three_hours
	serve
	assert_matches "$URL" '^http://127\.0\.0\.1:[0-9]+/[0-9a-f]{32}/$'
	first=$URL port=${URL#*1:}
	assert_equal "$(awk -v port="$(printf :%04X "${port%%/*}")" '$4 == "0A" && index($2, port) {
		print $2 }' /proc/net/tcp /proc/net/tcp6 | cut -d: -f1)" 0100007F
	timeout 200 python3 "$TOP/tests/cli/server.py" "$URL" "$SERVER"
	refuses 'cannot listen' opreport --serve="${port%%/*}"
	refuses 'bad value' opreport --serve=65536
	refuses 'cannot go with --serve' opreport --serve -o x
	refuses 'no samples' opreport --serve session:none
	kill -TERM "$SERVER"
	wait "$SERVER"
	serve "${port%%/*}"
	assert_equal "${URL%/*/}" "${first%/*/}"
	[ "$URL" != "$first" ]
}

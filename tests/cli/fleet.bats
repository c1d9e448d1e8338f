#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opsend and --fleet, against a real cluster of two shards.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports
load fleet
load fleet-reports

setup_file() {
	start_fleet
}

teardown_file() {
	stop_fleet
}

# bats test_tags=long:san
@test "every view of a real program equals that of its session" {
	new_tables --cluster=oprof
	check_real_program
	COMMAND=opannotate assert_same session:current --source --merge=all
	COMMAND=opannotate assert_same session:current --assembly --merge=all -t 5
}

# bats test_tags=long:san
@test "so do blocked time and probes" {
	need_root
	new_tables
	compile turns
	operf --off-cpu --probe="$PWD/turns:first" ./turns
	send
	for view in '-l --wall' '--format=folded event:OFF_CPU' '--timeline --wall' --probes --format=html '--format=pprof --wall'; do
		# shellcheck disable=SC2086
		assert_same session:current $view
	done
}

@test "hosts of other rates, machines and builds add up as their sessions do" {
	new_tables --cluster=oprof
	check_unlike_hosts
}

# bats test_tags=long:san
@test "so do hosts that are alike, in any stretch of time" {
	new_tables --cluster=oprof
	check_like_hosts
	# The hosts share 11 lists of native callers, and 5 of Python's, each also in its short form.
	assert_equal "$(sql 'SELECT count() FROM (SELECT DISTINCT hash FROM stacks)')" 21
}

# bats test_tags=long:plain
@test "so do cycles and multiplexed counters" {
	new_tables --cluster=oprof
	check_counters
}

# bats test_tags=long:san
@test "so does generated code, which is disassembled from the fleet alone" {
	new_tables
	compile stacks/runtime
	operf ./runtime dump even run odd run >paths
	send
	xargs rm -f <paths
	assert_same session:current --format=folded
	COMMAND=opannotate assert_same session:current --assembly -i even,odd
	rm -r oprofile_data
	assert_contains "$(opannotate --fleet="$FLEET" --assembly -i even)" ret
}

# bats test_tags=long:plain
@test "a large fleet has the same timeline, and its hosts are merged in one file" {
	new_tables --cluster=oprof
	check_large_fleet
}

@test "labels select, and --hosts lists who reported" {
	new_tables
	make_unlike_hosts
	for selection in label:zone=east=1014 label:version=41,42=1014 'label:version=4* label:zone=west=0' \
		'label:zone label:version=42=15' session:b=15 session-exclude:b=999; do
		# shellcheck disable=SC2086
		assert_equal "$(set -f && stat_of samples --fleet="$FLEET" ${selection%=*})" "${selection##*=}"
	done
	TZ=UTC OPROF_FLEET=$FLEET assert_report --hosts <<-'END'
		a 2026-01-01T00:00:00+0000 2026-01-01T00:20:58+0000 999 18 0 version=41 zone=east
		b 2026-01-01T00:00:30+0000 2026-01-01T00:00:31+0000 15 0 0 version=42 zone=east
	END
	assert_equal "$(OPROF_FLEET=$FLEET stat_of samples --session-dir=oprofile_data session:b)" 15
	refuses '--hosts' opreport --fleet="$FLEET" label:version=43
	refuses 'only a fleet has labels' opreport session:a label:version=41
	refuses "no host has the label 'versoin'" opreport --fleet="$FLEET" --by=versoin host:b
	refuses 'cannot go with --session-dir' opreport --fleet="$FLEET" --session-dir=.
	refuses 'cannot go with --fleet' opreport --fleet="$FLEET" --sessions
	refuses 'selects only by' opreport --fleet="$FLEET" --hosts app:app
	refuses 'needs a fleet' opreport --hosts
}

@test "--by finds the host that differs, and no other" {
	for host in 1:3000:1000 2:3020:990 3:2980:1005 4:2000:4000 5:1:3; do
		IFS=: read -r name parse walk <<<"$host"
		printf '%s\n' "host web$name" "$parse /app#0$name!parse" "$walk /app#0$name!walk" | make_session "$name"
	done
	assert_report --by=host session:1,2,3,4,5 <<-'END'
		6000 33.3352 web4 66.7% against 25.2% in walk
		4010 22.2790 web2 -
		4000 22.2235 web1 -
		3985 22.1401 web3 -
		4 0.0222 web5 -
	END
}

@test "names and labels come back unchanged, and stay text" {
	new_tables --cluster=oprof
	name='a\x27b\x22c\x5cd\x09e\xff\x60\x29\x0a--'
	make_session <<-END
		app /bin/$name
		comm $name
		cgroup /$name
		pid 7
		name $name
		3 /bin/$name!$name;[python]!$name@$name@1@2;/lib/$name.so!$name
	END
	raw=$'a\'b"c\\d\te\xff`)\n--'
	send --host="$raw" --label="$raw=$raw"
	for view in '-l -f' --format=folded --threads; do
		# shellcheck disable=SC2086
		assert_same session:current $view
	done
	assert_equal "$(stat_of samples --fleet="$FLEET" "host:$raw" "label:$raw=$raw" "comm:$raw")" 3
	hex=$(printf %s "$raw" | od -An -tx1 | tr -d ' \n')
	assert_equal "$(sql 'SELECT lower(hex(host)), lower(hex(labels.key[1])), lower(hex(labels.value[1])) FROM sources')" \
		"$hex"$'\t'"$hex"$'\t'"$hex"
	assert_equal "$(report --fleet="$FLEET" --by="label:$raw")" '3 100.000 a'\''b"c\d\x09e\xff`)\x0a-- -'
	FLEET="$SERVER?database=other"
	refuses $'\'a\'b"c\\d e\\xff`) --\'' opsend --to="$FLEET" --init --cluster="$raw"
}

@test "what is sent again counts once, and keeps its first labels" {
	new_tables --cluster=oprof
	history current a 2
	send --label=version=41
	run -0 send --verbose --label=version=41
	assert_equal "$output" 'opsend: sent 0 samples in 0 commits'
	rm -r "$HOME/.local/state"
	run -0 send --verbose --label=version=42
	assert_equal "$output" 'opsend: sent 666 samples in 6 commits'
	assert_same session:current --stats
	assert_report --fleet="$FLEET" --by=version <<<'666 100.000 41 -'
}

# Moves every host to the other shard, as adding shards moves most.
move_hosts() {
	local table

	for table in sources contexts functions code stacks commits; do
		sql "DROP TABLE $table"
		sql "CREATE TABLE $table AS ${table}_local ENGINE = Distributed(oprof, $DATABASE, ${table}_local, host_id + 1)"
	done
}

@test "so does what a host sends again after it has moved to another shard" {
	new_tables --cluster=oprof
	history current a 3
	make_session <<<$'host a\ntime 1767230000\n1 /app!late'
	operf --append --retain=1d true
	history current a 2 7200
	history b b 1
	send --label=version=41
	send --session=b --label=version=41
	before=$(opreport --fleet="$FLEET" --stats 2>&1)
	move_hosts
	rm -r "$HOME/.local/state"
	send --label=version=42
	send --session=b --label=version=41
	assert_equal "$(sql 'SELECT count() / uniqExact(host_id, id) FROM commits FINAL')" 2
	assert_equal "$(opreport --fleet="$FLEET" --stats 2>&1)" "$before"

	make_session b <<<$'host b\ntime 1767230000\n1 /app!new'
	send --session=b --label=version=42
	assert_report --fleet="$FLEET" --format=folded label:version=42 <<<'app;new 1'
	assert_equal "$(report --fleet="$FLEET" -l host:b since:@1767225603)" "$(report -l session:b since:@1767225603)"
	assert_equal "$(report --fleet="$FLEET" --hosts host:b | cut -d ' ' -f 4,5)" '334 6'
}

@test "each stack and name is sent once, and again to new tables" {
	new_tables
	history current a 1
	send
	sql 'SYSTEM STOP MERGES'
	sql 'TRUNCATE TABLE functions'
	before=$(sql 'SELECT count() FROM stacks')
	history current a 1
	send
	assert_equal "$(sql 'SELECT count() FROM stacks') $(sql 'SELECT count() FROM functions')" "$before 0"
	sql 'SYSTEM START MERGES'
	sql "DROP DATABASE $DATABASE"
	opsend --to="$FLEET" --init
	send
	assert_same session:current --format=folded
}

@test "stacks are cached, and one that is missing is marked" {
	new_tables
	make_session <<<'5 /app!main;/app!parse'
	send
	assert_report --fleet="$FLEET" --format=folded <<<'app;main;parse 5'
	sql 'TRUNCATE TABLE stacks'
	assert_report --fleet="$FLEET" --format=folded <<<'app;main;parse 5'
	printf '\377' | dd of="$HOME/.cache/oprof/stacks/data" bs=1 seek=10 conv=notrunc status=none
	assert_report --fleet="$FLEET" --format=folded <<<'app;[truncated];parse 5'
	assert_contains "$(<warnings)" 'lacks some stacks'
}

# bats test_tags=long:san
@test "a live session is followed, and what retention dropped in an outage is counted" {
	new_tables
	compile split
	use_session --start --commit-interval=1s --segment-time=1s --retain=2s --frequency=500
	background opsend --to="$FLEET" --session-dir=session --interval=100ms 2>log
	sender=$!
	./split 300
	wait_for opreport --fleet="$FLEET" -i half
	kill "$sender" && wait "$sender"
	./split 300
	opcontrol --dump
	unsent=$(echo session/samples/current/0*)
	wait_for test ! -e "${unsent##* }"
	./split 100
	opcontrol --shutdown
	send --session-dir=session
	total=$(sql 'SELECT sum(n) FROM (SELECT greatest(sumIf(recorded, kind = 0), maxIf(recorded, kind = 2)) AS n FROM commits FINAL GROUP BY segment)')
	assert_between "$(stat_of lost_unsent --fleet="$FLEET")" 100 "$total"
	assert_equal "$(($(stat_of samples --fleet="$FLEET") + $(stat_of lost --fleet="$FLEET")))" "$total"
	assert_equal "$(stat_of segments_unsent --fleet="$FLEET")" 0
	before=$(opreport --fleet="$FLEET" --stats)
	rm -r "$HOME/.local/state/oprof-send"
	send --session-dir=session
	assert_equal "$(opreport --fleet="$FLEET" --stats)" "$before"
}

@test "of a dropped segment, exactly what had not arrived is lost" {
	new_tables
	history current here 3
	cp -r oprofile_data all
	rm -r oprofile_data/samples/current/0000000[23]*
	# The first segment, as it was after its first commit.
	cut_back_to 111
	send
	rm -r oprofile_data
	mv all oprofile_data
	operf --append --retain=1d true
	send
	assert_equal "$(stat_of lost_unsent --fleet="$FLEET")" $((8 * (111 + 2)))
	assert_equal "$(stat_of lost_unsent --fleet="$FLEET" since:@1767226100 until:@1767226500)" $((3 * (111 + 2)))
	report --fleet="$FLEET" host:here
	assert_contains "$(<warnings)" '(lost_unsent 904); keep opsend running'
}

@test "a released list of dropped segments is read" {
	new_tables
	check_released_list
}

@test "a session that is renamed is finished, and segments that vanish are reported" {
	new_tables
	history current a 1
	send
	history current a 3 7200
	mv oprofile_data/samples/{current,saved}
	send
	assert_same session:saved --stats
	mv oprofile_data/samples/{saved,current}
	make_session <<<$'host a\ntime 1767300000\n1 /app!lost'
	make_session <<<$'host a\ntime 1767300100\n1 /app!kept'
	rm -r oprofile_data/samples/current/00000005*
	send
	assert_equal "$(stat_of segments_unsent --fleet="$FLEET") $(stat_of partial --fleet="$FLEET")" '1 1'
}

@test "a damaged or unfinished session is as honest in the fleet" {
	new_tables
	history current a 2
	truncate -s -10 oprofile_data/samples/current/00000001*/images/vmlinux*
	truncate -s -3 oprofile_data/samples/current/00000002*/commit
	send 2>log
	assert_contains "$(<log)" 'is damaged'
	assert_equal "$(opreport --fleet="$FLEET" --stats 2>warnings)" "$(opreport --stats)"
	assert_at_least "$(stat_of lost_damaged)" 10
	assert_contains "$(<warnings)" 'the session of a was damaged'
	assert_contains "$(<warnings)" 'a segment on a was never closed'
}

@test "a copy of a live session is incomplete only until the rest arrives" {
	new_tables
	check_growing_copies
}

@test "command lines stay on the host unless they are asked for" {
	new_tables
	make_session <<<$'flags 384\npid 7\nname app\ncommand_line app --key=secret\n5 /app!main'
	send
	assert_lacks "$(report --fleet="$FLEET" --processes)$(sql 'SELECT * FROM commits')" secret
	assert_contains "$(<warnings)" 'only with --command-lines'
}

@test "old days expire, with the stacks that only they used" {
	new_tables --cluster=oprof
	check_expiry
}

@test "the manual's statements run" {
	new_tables --cluster=oprof
	check_examples
}

@test "the served page reads the fleet" {
	new_tables
	make_unlike_hosts
	background opreport --fleet="$FLEET" --serve >fleet
	background opreport session:a,b --serve >disk
	wait_for test -s fleet -a -s disk
	for question in overview 'overview?threads=1&host=a' profile 'profile?unit=web.service&times=1'; do
		assert_equal "$(curl -fsS "$(<fleet)$question" | jq -e .)" "$(curl -fsS "$(<disk)$question" | jq .)"
	done
	assert_equal "$(curl -fsS "$(<fleet)overview" | jq -r '[.hosts] + ([.groups[].host] | unique) | join(" ")')" '2 a b'
}

@test "accounts and certificates are checked, and no message has the password" {
	make_session <<<'5 /app!main'
	secure=127.0.0.1:$((${SERVER##*:} + 1))
	password=$(<"$OPROF_FLEET_DIR/password")
	printf '\357\273\277%s \r\n' "$password" >password
	trust=--ca-file=$OPROF_FLEET_DIR/certificate.pem
	opsend --to="https://sender@$secure" "$trust" --password-file=password --once
	assert_equal "$(OPROF_FLEET_PASSWORD=$password stat_of samples --fleet="https://reader@$secure" "$trust")" 5
	assert_report --fleet="https://reader@$secure" "$trust" --password-file=<(cat password) -l <<<'5 100.000 main'
	for command in 'opreport --fleet' 'opannotate -s --fleet' 'opsend --to'; do
		read -ra words <<<"$command"
		OPROF_FLEET_PASSWORD=$password refuses 'is not trusted' "${words[@]}" "https://sender@$secure"
		OPROF_FLEET_PASSWORD=hunter2 refuses 'refuses the user or the password' "${words[@]}" "https://sender@$secure" "$trust"
		assert_lacks "$stderr" hunter2
		for url in "https://sender:hunter2@$secure" "sender:hun/hunter2@$secure" "$SERVER?password=hunter2"; do
			refuses 'holds a password' "${words[@]}" "$url"
			assert_lacks "$stderr" hunter2
		done
	done
	refuses 'is not trusted' opreport --fleet="https://localhost:${secure#*:}" "$trust"
	refuses 'cannot read certificates' opreport --fleet="https://$secure" --ca-file=none
	refuses 'is not encrypted' opreport --fleet="$SERVER" "$trust"
	refuses 'lacks a right' opsend --to="https://reader@$secure" "$trust" --password-file=password --once
	refuses 'lacks a right' opsend --to="https://sender@$secure" "$trust" --password-file=password --expire=1d
	refuses 'cannot read the password file' opreport --fleet="$SERVER" --password-file=none
	refuses 'is empty' opreport --fleet="$SERVER" --password-file=/dev/null
	iconv -t UTF-16 password >wide
	refuses 'UTF-16' opreport --fleet="$SERVER" --password-file=wide
}

# bats test_tags=long:san
@test "a sender backs off to a minute, at times that differ" {
	not_under_sanitizers "they must be the first library"
	make_session <<<'5 /app!main'
	compile no_sleep -shared -fPIC
	LD_PRELOAD=$PWD/no_sleep opsend --to="http://127.0.0.1:$((${SERVER##*:} + 30))" >sleeps 2>log
	assert_equal "$(grep -c 'will keep trying' log) $(wc -l <sleeps)" '1 200'
	assert_equal "$(awk '{ most = NR > 6 ? 60000 : 500 * 2 ^ NR } $1 < most / 2 || $1 > most' sleeps)" ''
	assert_at_least "$(sort -u sleeps | wc -l)" 150

	new_tables
	LD_PRELOAD=$PWD/no_sleep opsend --to="$FLEET" >sleeps
	assert_equal "$(awk '$1 < 24000 || $1 > 30000' sleeps)" ''
	assert_at_least "$(sort -u sleeps | wc -l)" 150
}

@test "a wrong URL, missing tables and a newer schema each give one error" {
	make_session <<<'5 /app!main'
	new_tables
	sql 'INSERT INTO about (version) VALUES (2)'
	port=${SERVER##*:}
	for command in 'opreport --fleet' 'opreport --serve --fleet' 'opsend --once --to'; do
		read -ra words <<<"$command"
		refuses 'is not the URL of a fleet' "${words[@]}" "${SERVER#*//}"
		refuses 'cannot reach' "${words[@]}" "http://127.0.0.1:$((port + 30))"
		refuses 'HTTP port' "${words[@]}" "http://127.0.0.1:$((port + 2))"
		refuses 'has a bad parameter' "${words[@]}" "$SERVER?database=a-b"
		refuses "'opsend --to=URL --init'" "${words[@]}" "$SERVER?database=none"
		refuses 'newer than this release' "${words[@]}" "$FLEET"
	done
	refuses 'newer than this release' opsend --to="$FLEET" --init
	refuses 'newer than this release' opsend --to="$FLEET"
	refuses 'were made for the cluster oprof' opsend --to="$SERVER" --init
	refuses 'do not mix' opsend --to="$SERVER" --init --once
	refuses 'KEY=VALUE' opsend --to="$SERVER" --label=version
	refuses 'given twice' opsend --to="$SERVER" --label=a=1 --label=a=2
	refuses 'with its unit' opsend --to="$SERVER" --expire=30
	refuses 'there is no' opsend --to="$SERVER" --once --session-dir=none
}

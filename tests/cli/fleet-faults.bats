#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A fleet's totals stay exact through kills, cut connections and stopped servers.
# bats file_tags=long:san
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports
load fleet

setup_file() {
	start_fleet --replicas=2
}

teardown_file() {
	stop_fleet
}

node() {
	"$TOP/scripts/fleet" "$@"
}

@test "100 kills of the sender, cut connections and lost progress count nothing twice" {
	new_tables --cluster=oprof
	history current a 12 43200
	python3 "$TOP/tests/cli/unreliable.py" uploads "$FLEET" opsend --to=PROXY --once
	send
	assert_same session:current --stats
	assert_same session:current --format=folded
	assert_equal "$(stat_of samples --fleet="$FLEET")" $((36 * 111))
}

@test "any answer that is cut short is an error" {
	new_tables
	history current a 2
	send
	requests=$(HOME=/dev/null python3 "$TOP/tests/cli/unreliable.py" answers "$FLEET" opreport --fleet=PROXY -l since:@1767225603)
	assert_at_least "$requests" 10
}

has_all() {
	[ "$(stat_of samples --fleet="$FLEET")" = "$1" ]
}

@test "a stopped replica changes nothing, and a stopped shard is named" {
	new_tables --cluster=oprof
	history current a 1
	for host in {1..6}; do
		send --host="$host"
	done
	wait_for same_on 2-1 2-2
	on_second=$(FLEET="$(node url 2-1)?database=$DATABASE" sql 'SELECT any(host) FROM commits_local')

	node stop 2-1
	make_session <<<$'time 1767230000\n1 /app!late'
	send --host="$on_second"
	has_all $((6 * 333 + 1))

	node stop 2-2
	refuses "does not answer: 127.0.0.1:$(($(node url 2-1 | sed 's/.*://') + 2))" opreport --fleet="$FLEET" -l
	refuses 'does not answer' opreport --fleet="$FLEET" --hosts
	make_session <<<$'time 1767240000\n1 /app!later'
	refuses 'does not answer' send --host="$on_second"
	assert_lacks "$stderr" ":$((${SERVER##*:} + 2))"
	background opsend --to="$FLEET" --host="$on_second" --interval=200ms 2>log
	wait_for grep -q 'will keep trying' log

	node start 2-2
	node start 2-1
	wait_for grep -q 'sending again' log
	wait_for same_on 2-1 2-2
	has_all $((6 * 333 + 2))
	node stop 2-2
	has_all $((6 * 333 + 2))
	node start 2-2
	node stop
	assert_equal "$(node start)" "$SERVER"
	has_all $((6 * 333 + 2))
}

# same_on NODE NODE: both replicas have the same rows.
same_on() {
	local statement='SELECT (SELECT count() FROM commits_local FINAL), (SELECT count() FROM stacks_local FINAL),
		(SELECT count() FROM sources_local FINAL), (SELECT count() FROM contexts_local FINAL),
		(SELECT count() FROM functions_local FINAL)'

	[ "$(FLEET="$(node url "$1")?database=$DATABASE" sql "$statement")" = \
		"$(FLEET="$(node url "$2")?database=$DATABASE" sql "$statement")" ]
}

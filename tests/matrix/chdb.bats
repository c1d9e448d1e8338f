# SPDX-License-Identifier: GPL-2.0-or-later
# Our statements on today's ClickHouse engine. It has no accounts, and no cluster.

load ../cli/helpers
load ../cli/reports
load ../cli/fleet
load ../cli/fleet-reports

setup_file() {
	export NODE_PATH=$OPROF_BUILD/chdb/node_modules
	[ -d "$NODE_PATH/chdb" ] || npm install --silent --ignore-scripts --prefix "$OPROF_BUILD/chdb" chdb@3.4.0
}

setup() {
	common_setup
	background node "$TOP/tests/matrix/chdb.js" "$BATS_TEST_TMPDIR" >address
	wait_for test -s address
	SERVER=$(<address)
	new_tables
}

@test "every view of a real program" {
	assert_matches "$(sql 'SELECT version()')" '^26\.'
	check_real_program --off-cpu
}

@test "hosts that differ" {
	check_unlike_hosts
}

@test "hosts that are alike, sent twice" {
	check_like_hosts
	rm -r "$HOME/.local/state"
	send --session=a --label=sent=again
	assert_same session:a,b --stats
	assert_same session:a,b -l
}

@test "counters" {
	check_counters
}

@test "a large fleet" {
	check_large_fleet
}

@test "copies of a live session" {
	check_growing_copies
}

@test "what retention dropped" {
	check_released_list
}

@test "expiry" {
	check_expiry
}

@test "the manual's statements" {
	check_examples
}

@test "a cluster's statements parse, with any name" {
	refuses "cluster 'a'b\\c\`' not found" opsend --to="$SERVER?database=other" --init --cluster="a'b\\c\`"
}

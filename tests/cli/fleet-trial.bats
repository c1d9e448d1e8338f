#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# scripts/fleet starts and stops its servers, in whatever order things happen.
# bats file_tags=long:san
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load fleet

# on CLUSTER ARGUMENT...
on() {
	OPROF_FLEET_DIR=$BATS_FILE_TMPDIR/$1 "$TOP/scripts/fleet" "${@:2}"
}

teardown_file() {
	for name in one two ending; do
		on $name erase
	done
}

# before_java COMMANDS: from now on, java runs these first.
before_java() {
	mkdir bin
	printf '#!/bin/bash\n%s\nexec %q "$@"\n' "$1" "$(command -v java)" >bin/java
	chmod +x bin/java
	PATH=$PWD/bin:$PATH
}

@test "two clusters start at once, though they draw the same ports and Java leaves its directory" {
	# HotSpot does so for a moment, to make its file in /tmp/hsperfdata_*.
	before_java 'cd / && sleep 1 && cd -'
	echo "RANDOM=$RANDOM" >same-draws
	BASH_ENV=$PWD/same-draws on one start >one.url &
	BASH_ENV=$PWD/same-draws on two start >two.url
	wait $!
	[ "$(<one.url)" != "$(<two.url)" ] || fail "both are at $(<one.url)"

	on one stop 1-1
	port=$(sed 's/.*://' one.url)
	background python3 -m http.server --bind 127.0.0.1 "$port" >/dev/null 2>&1
	wait_for curl -so /dev/null "$(<one.url)"
	refuses "another program has port $port" on one start
	assert_equal "$(curl -sS "$(<two.url)" -d 'SELECT count() FROM oprof.commits')" 0

	on two stop
	for name in 1-1 2-1 zookeeper; do
		wait_for ended "$(<"$BATS_FILE_TMPDIR/two/$name/pid")"
	done
}

@test "a server that ends is reported with its last words, and the next owner of its pid is left alone" {
	before_java 'echo no room for the heap; exit 1'
	run --separate-stderr on ending start
	assert_equal "$status" 1
	assert_contains "$stderr" $'no room for the heap\nfleet: zookeeper ended while it started; '

	background env -C "$BATS_FILE_TMPDIR/ending/zookeeper" sleep 600
	other=$!
	echo $other >"$BATS_FILE_TMPDIR/ending/zookeeper/pid"
	on ending stop
	run ! ended $other
}

# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of fleets. A file's tests share one cluster, whose address is in SERVER.

# Each test has another HOME.
export OPROF_CACHE=${OPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oprof}
export no_proxy=127.0.0.1
unset OPROF_FLEET_{PASSWORD,PASSWORD_FILE,CA_FILE}

# start_fleet [OPTION]
start_fleet() {
	export OPROF_FLEET_DIR=$BATS_FILE_TMPDIR/fleet SERVER
	# A shell that is set up for another fleet must be able to start this one.
	SERVER=$(OPROF_FLEET_CA_FILE=/dev/null "$TOP/scripts/fleet" start "$@")
}

stop_fleet() {
	"$TOP/scripts/fleet" erase
}

# new_tables [OPTION]: makes a database for this test, and sets FLEET to its URL.
new_tables() {
	DATABASE=test_${BATS_TEST_NUMBER}_$((++DATABASES))
	FLEET="$SERVER?database=$DATABASE"
	opsend --to="$FLEET" --init "$@" >/dev/null
}

send() {
	opsend --to="$FLEET" --once "$@"
}

sql() {
	curl -sS --fail-with-body "$FLEET&wait_end_of_query=1" --data-binary "$1"
}

# A report, with its warnings and its status, but without the words that name what was read.
everything() {
	local status=0

	"$@" >report.out 2>report.err || status=$?
	# A session has a location and a mapping for each run of a runtime, where a fleet has one.
	if [[ $* == *=pprof* && $status = 0 ]]; then
		opimport --session-dir=imported report.out >/dev/null 2>&1 || return
		opreport --session-dir=imported --format=folded >report.out 2>/dev/null
	fi
	sed -E 's/ title=".*//; s/<options .*//; s/\{"about":.*"profiles"://; /Command line: /d' report.out
	sed -E 's/no samples in [^ ;]+/no samples/' report.err
	printf '\nstatus %s\n' $status
}

# assert_same SESSIONS ARGUMENT...: opreport gives the same for that specification and for the fleet.
assert_same() {
	everything "${COMMAND:-opreport}" "$1" "${@:2}" >from-disk
	everything "${COMMAND:-opreport}" --fleet="$FLEET" "${@:2}" >from-fleet
	cmp -s from-disk from-fleet || fail "${*:2} differs:" "$(diff -a from-disk from-fleet | cut -c -300 | head -20)" || return
	[ "$(tail -n 1 from-disk)" = 'status 0' ] || fail "${*:2} fails:" "$(<report.err)"
}

# assert_all_same SESSIONS [ARGUMENT...]: for every view and format.
assert_all_same() {
	local view

	for view in -% -l '-l --native' -d -c '-l -g --inline' --children --tree --invert --stats --timeline \
		--processes --threads --by=host '-l --hide=libraries' '--xml -d' \
		--format={folded,json,pprof,callgrind,firefox,html}; do
		# shellcheck disable=SC2086 # A view is a list of words.
		assert_same "$1" $view --merge=tgid,cpu "${@:2}" || return
	done
}

# history NAME HOST SEGMENTS [SECONDS_BETWEEN] [FIRST_LINE...]: each segment has 3 commits of 111 samples.
history() {
	{
		printf '%s\n' "host $2" "${@:5}"
		awk -v segments="$3" -v step="${4:-600}" 'BEGIN {
			for (i = 0; i < 3 * segments; i++) {
				printf "time %d\n", 1767225600 + int(i / 3) * step + i % 3 * 25
				printf "app /app\ncomm app\n100 /app!main;/app!step%d;/app!parse\n", i
				printf "time %d\n", 1767225607 + int(i / 3) * step + i % 3 * 25
				print "10 /app!main;/lib/libc.so!read;vmlinux!vfs_read"
				print "app /usr/bin/python3\ncomm worker"
				printf "1 /usr/bin/python3!main;[python]!f%d@/a.py@3@4;/usr/bin/python3!_PyEval_EvalFrameDefault\n", i % 5
				print "lost_overflow 2\n" (i % 3 == 2 ? "close" : "commit")
			}
		}'
	} | make_session "$1"
}

# cut_back_to SAMPLES: makes the current session's one segment as it was when it had that many.
cut_back_to() {
	until [ "$(stat_of samples)" = "$1" ]; do
		truncate -s -20 oprofile_data/samples/current/*/commit
	done
}

# SPDX-License-Identifier: GPL-2.0-or-later

# kill_rounds N: kills the daemon at N random moments, while reports run.
kill_rounds() {
	local round pid acknowledged=0 now busy

	RANDOM=1
	compile split
	background ./split 100000000
	busy=$!
	opcontrol --session-dir="$PWD/session" --pid=$busy --commit-interval=20ms --segment-time=1s
	opcontrol --start
	wait_for eval 'opcontrol --dump && opreport --session-dir=session >/dev/null 2>&1'
	background sh -c 'while opreport -l --session-dir=session >/dev/null 2>errors; do
		sleep 0.05; done; mv errors failed'
	for ((round = 0; round < $1; round++)); do
		opcontrol --start 2>/dev/null
		pid=$(<session/lock)
		opcontrol --dump
		now=$(stat_of samples --session-dir=session 2>/dev/null)
		# shellcheck disable=SC2086
		assert_at_least "$now" $acknowledged
		acknowledged=$now
		sleep "0.$(printf %03d $((RANDOM % 200)))"
		kill -KILL "$pid"
		wait_for ended "$pid"
		opreport --stats --session-dir=session >stats 2>warnings
		assert_at_least "$(awk '$1 == "samples" { print $2 }' stats)" "$acknowledged"
		assert_contains "$(<warnings)" incomplete
		assert_lacks "$(<warnings)" damaged
	done
	[ ! -e failed ] || fail "a report failed meanwhile:" "$(<failed)"
	assert_at_least "$(share_of '^split;_start;.*;work;' --session-dir=session)" 99
}

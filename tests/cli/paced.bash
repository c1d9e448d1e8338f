# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon reads a runtime's names some time after a sample. These functions fix the order of the
# two, so that no result depends on how busy the machine is.

# Put before operf, this stops the program whenever the daemon is behind.
HOLD_BACK=$TOP/tests/cli/hold_back.py

# ticks_of PID: its time in user mode.
ticks_of() {
	awk '{ print $14 }' "/proc/$1/stat"
}

# has_run PID TICKS
has_run() {
	[ "$(ticks_of "$1")" -ge "$2" ]
}

# Returns when the daemon of ./oprofile_data has dealt with every sample so far.
catch_up() {
	opcontrol --session-dir=oprofile_data --dump
}

# A program that reads ./linger as it ends will wait there until the daemon has caught up.
prepare_linger() {
	rm -f linger
	mkfifo linger
	background sh -c 'exec 5>linger; opcontrol --session-dir=oprofile_data --dump'
}

# with_daemon_stopped COMMAND...: for long enough that the daemon knows that it is late.
with_daemon_stopped() {
	local daemon

	daemon=$(<oprofile_data/lock)
	kill -STOP "$daemon"
	"$@"
	sleep 0.3
	kill -CONT "$daemon"
	catch_up
}

# start_paced COMMAND...: prepares to record a program that answers each line of its input with one.
start_paced() {
	rm -f orders answers operf.err
	mkfifo orders answers
	# shellcheck disable=SC2016
	background "$HOLD_BACK" operf --frequency=4000 --buffer-size=1048576 "$ROOM_FOR_NOTES" \
		sh -c 'exec <orders >answers; read -r go; exec "$@"' - "$@" 2>operf.err
	PACED=$!
	wait_for grep -qs 'Profiler started' operf.err
	exec {ORDERS}>orders {ANSWERS}<answers
}

# order LINE: waits for the answer, and leaves it in $ANSWER.
order() {
	echo "$1" >&"$ORDERS"
	# shellcheck disable=SC2034
	read -r -t 120 -u "$ANSWERS" ANSWER
}

# The program starts only with this.
begin_and_order() {
	echo >&"$ORDERS"
	order "$1"
}

# Leaves the folded stacks in ./folded.
end_paced() {
	exec {ORDERS}>&- {ANSWERS}<&-
	wait "$PACED"
	folded_names >folded 2>warnings
}

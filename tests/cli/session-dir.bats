# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon when its session directory is taken away.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

# Starts a daemon as a service does, so that it says on stderr why it ends. Sets pid.
start_service() {
	NOTIFY_SOCKET=$PWD/nobody background oprofiled --session-dir="$PWD/session" --pid=$BASHPID "$@" 2>said
	pid=$!
	wait_for grep -qs '^oprofiled started' session/samples/oprofiled.log
}

# ends_saying PART
ends_saying() {
	local status=0

	wait_for ended "$pid"
	wait "$pid" || status=$?
	assert_equal $status 1
	assert_contains "$(<said)" "$1"
}

@test "a daemon whose directory is deleted ends and says so, even while it is paused" {
	start_service --paused --commit-interval=1h
	kill -STOP "$pid"
	rm -r session
	kill -CONT "$pid"
	ends_saying "$PWD/session was deleted"
	[ ! -e session ]
}

@test "a daemon whose directory is renamed stores what it has there, and ends" {
	compile split
	start_service --commit-interval=1h
	./split 200
	mv session moved
	ends_saying "was renamed to $PWD/moved"
	assert_contains "$(<moved/samples/oprofiled.log)" 'was renamed to'
	[ ! -e moved/lock ]
	assert_near "$(stat_of samples --session-dir=moved comm:split)" 200 50
	assert_equal "$(stat_of partial --session-dir=moved)" 0
}

@test "a daemon outlives the working directory from which its own was named" {
	mkdir -p work/deep
	me=$BASHPID
	(cd work/deep && opcontrol --session-dir=./../..//session --pid=$me --start)
	rm -r work
	# Each request makes it look at its directory.
	for _ in 1 2 3; do
		opcontrol --session-dir="$PWD/session" --dump
	done
	opcontrol --session-dir="$PWD/session" --shutdown
	run -1 grep renamed session/samples/oprofiled.log
}

@test "a daemon ends when it loses samples/ or its socket" {
	for name in samples control; do
		rm -rf session
		start_service
		mv "session/$name" "old-$name"
		ends_saying 'was deleted or renamed'
	done
}

@test "a daemon that lost its lock leaves its successor's alone" {
	start_service
	kill -STOP "$pid"
	rm session/lock session/control
	use_session --start
	kill -CONT "$pid"
	ends_saying 'the lock or the socket'
	assert_contains "$(opcontrol --status)" "Daemon running: pid $(<session/lock)"
}

@test "when samples/current is renamed, it is closed, and a new one starts" {
	compile split
	cp split later
	use_session --start
	./split 100
	mv session/samples/current session/samples/mine
	opcontrol --dump
	./later 200
	opcontrol --shutdown
	assert_near "$(stat_of samples --session-dir=session comm:later)" 200 50
	assert_equal "$(stat_of partial --session-dir=session session:mine)" 0
}

@test "an operf whose daemon is shut down by opcontrol ends with its summary" {
	run --separate-stderr -0 operf opcontrol --session-dir="$PWD/oprofile_data" --shutdown
	assert_contains "$stderr" 'Profiling done'
}

@test "operf follows a renamed directory, and fails if it is deleted" {
	compile split
	run --separate-stderr -0 operf sh -c 'mv oprofile_data moved; ./split 600'
	assert_contains "$stderr" "was renamed to $PWD/moved"
	assert_near "$(stat_of samples --session-dir=moved comm:split)" 600 120
	run --separate-stderr -1 operf rm -r oprofile_data
	assert_contains "$stderr" 'oprofile_data was deleted'
}

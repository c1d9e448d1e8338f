# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon among signals, crashes and overload.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load ../long/crashes

samples() {
	stat_of samples --session-dir=session "$@"
}

@test "what a dump acknowledged survives SIGKILL, and the next daemon carries on" {
	kill_rounds 8
}

# Starts a daemon, and returns once it has ended its second segment, and not yet stored a third.
start_and_roll_over() {
	compile split
	use_session --segment-time=1s --commit-interval=1h --start
	for _ in 1 2; do
		./split 100
		sleep 1.2
		opcontrol --dump
	done
}

@test "a daemon that is killed between two segments leaves a profile that says so" {
	start_and_roll_over
	pid=$(<session/lock)
	kill -KILL "$pid"
	wait_for ended "$pid"
	run --separate-stderr opreport --session-dir=session
	assert_matches "$stderr" 'incomplete: .*/commit was never closed'
}

@test "a daemon that runs, or ends, between two segments leaves a whole profile" {
	start_and_roll_over
	run --separate-stderr opreport --session-dir=session
	assert_lacks "$stderr" incomplete
	opcontrol --shutdown
	run --separate-stderr opreport --session-dir=session
	assert_lacks "$stderr" incomplete
	assert_near "$(samples comm:split)" 200 40
}

@test "a stopped daemon counts what it missed, and reads the mappings again" {
	compile split
	cp split late
	use_session --cpu-buffer-size=2048 --note-table-size=256 --start
	kill -STOP "$(<session/lock)"
	for _ in {1..150}; do /bin/true; done
	./split 500
	background ./late 100000
	wait_for grep -q libc "/proc/$!/maps"
	kill -CONT "$(<session/lock)"
	wait_for eval "opcontrol --dump && samples comm:late 2>/dev/null | grep -q ..."
	kill -KILL $!
	opcontrol --shutdown
	assert_at_least "$(stat_of lost_overflow --session-dir=session)" 400
	assert_at_least "$(stat_of notes_lost --session-dir=session)" 1
	assert_at_least "$(share_of '^late;_start;.*;work;' --session-dir=session comm:late)" 90
	run --separate-stderr opreport --session-dir=session
	assert_contains "$stderr" lost
}

@test "kept and lost add up to the time that was sampled" {
	compile split
	background sh -c 'while [ ! -e go ]; do sleep 0.05; done; exec ./split 1500'
	opcontrol --session-dir="$PWD/session" --pid=$! --cpu-buffer-size=2048 --start
	kill -STOP "$(<session/lock)"
	touch go
	wait $!
	kill -CONT "$(<session/lock)"
	opcontrol --shutdown
	assert_between "$(samples)" 1 500
	assert_near $(($(samples) + $(stat_of lost --session-dir=session))) 1500 200
}

@test "HUP starts a segment and a log, ALRM logs, USR1 and USR2 do nothing, TERM ends it" {
	compile split
	use_session --start
	pid=$(<session/lock)
	./split 100
	mv session/samples/oprofiled.log old.log
	kill -HUP "$pid"
	wait_for test -e session/samples/oprofiled.log
	kill -USR1 "$pid"
	kill -USR2 "$pid"
	kill -ALRM "$pid"
	wait_for grep -q '^-- OProfile Statistics --$' session/samples/oprofiled.log
	./split 100
	kill -TERM "$pid"
	wait_for ended "$pid"
	assert_matches "$(<old.log)" '^oprofiled started '
	assert_matches "$(<session/samples/oprofiled.log)" '^oprofiled stopped '
	[ ! -e session/lock ]
	assert_equal "$(find session/samples/current -name commit | wc -l)" 2
	assert_near "$(samples comm:split)" 200 40
	run --separate-stderr opreport --session-dir=session
	assert_lacks "$stderr" incomplete
}

@test "when nothing can be written, samples are counted as lost, and writing resumes" {
	compile split
	use_session --start
	./split 100
	opcontrol --dump
	prlimit --pid "$(<session/lock)" --fsize=1:
	./split 300
	refuses 'cannot write' opcontrol --dump
	assert_near "$(samples comm:split)" 100 30
	prlimit --pid "$(<session/lock)" --fsize=unlimited:
	./split 100
	opcontrol --shutdown
	assert_near "$(samples comm:split)" 200 40
	assert_at_least "$(stat_of lost_disk --session-dir=session)" 250
}

@test "a session that is deleted under the daemon starts again, with its names" {
	compile split
	use_session --start
	./split 100
	opcontrol --dump
	rm -r session/samples/current
	./split 100
	opcontrol --shutdown
	assert_near "$(samples comm:split)" 100 30
	assert_at_least "$(share_of '^split;_start;.*main;work;' --session-dir=session comm:split)" 90
}

@test "only the owner can use the socket" {
	use_session --start
	assert_equal "$(stat -c %a session/control)" 600
}

@test "as root, the daemon keeps only the capabilities that it needs" {
	need_root
	use_session --start
	# DAC_READ_SEARCH, SYS_PTRACE, SYS_NICE, SYSLOG, PERFMON, CHECKPOINT_RESTORE
	allowed=$((1 << 2 | 1 << 19 | 1 << 23 | 1 << 34 | 1 << 38 | 1 << 40))
	[ "$(</proc/sys/kernel/perf_event_paranoid)" -le 2 ] || allowed=$((allowed | 1 << 21))
	while read -r _ caps; do
		assert_equal $((0x$caps & ~allowed)) 0
	done < <(grep -hE '^Cap(Prm|Eff)' "/proc/$(<session/lock)"/task/*/status)
	grep -q '^NoNewPrivs:.1' "/proc/$(<session/lock)/status"
}

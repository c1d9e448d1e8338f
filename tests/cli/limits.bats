# SPDX-License-Identifier: GPL-2.0-or-later
# The daemon when it is short of descriptors, or cannot start.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

# with_files LIMIT COMMAND...
with_files() {
	prlimit --nofile="$1" "${@:2}"
}

# Prints the lowest limit that the daemon accepts for these options of operf, as it tells it.
lowest_limit() {
	local limit

	for ((limit = 32; limit < 20000; limit += 32)); do
		with_files $limit operf "$@" 2>&1 | grep -oP 'to at least \K[0-9]+' && return
	done
	return 1
}

@test "at the lowest limit on open files that the daemon accepts, nothing is lost" {
	compile split
	for i in {1..60}; do cp split "copy$i"; done
	limit=$(lowest_limit true)
	refuses 'ulimit -n' with_files $((limit - 1)) operf true
	# shellcheck disable=SC2016
	with_files "$limit" operf sh -c 'for i in $(seq 60); do ./copy$i 10; done'
	assert_none_lost
	assert_at_least "$(stat_of samples 'comm:copy*')" 400
	assert_at_least "$(share_of ';main;work;' 'comm:copy*')" 70
}

@test "at that limit, symbol tables are not read again and again" {
	# shellcheck disable=SC2016
	work=(sh -c 'perl -e "\$h{\$_ x 3} = sprintf q(%g), sqrt for 1 .. 300000; sort keys %h"
		opcontrol --session-dir=oprofile_data --dump
		sed -n "s/^rchar: //p" "/proc/$(cat oprofile_data/lock)/io"')
	limit=$(lowest_limit true)
	usual=$(operf "${work[@]}")
	assert_between "$(with_files "$limit" operf "${work[@]}")" 1 $((3 * usual))
}

@test "the descriptors of a process's many threads do not come out of the store's" {
	compile split
	for i in {1..100}; do cp split "copy$i"; done
	mkfifo go
	background python3 -c '
import subprocess, threading, time
for _ in range(40):
    threading.Thread(target=time.sleep, args=(1000,), daemon=True).start()
open("ready", "w").close()
open("go").read()
for i in range(1, 101):
    subprocess.run([f"./copy{i}", "5"])'
	target=$!
	wait_for test -e ready
	opcontrol --session-dir="$PWD/session" --pid=$target --source=perf --start
	fds=("/proc/$(<session/lock)/fd/"*)
	opcontrol --shutdown
	with_files $((${#fds[@]} + 48)) opcontrol --start
	: >go
	wait $target
	opcontrol --dump
	opcontrol --shutdown
	assert_equal "$(stat_of lost_disk --session-dir=session || echo 0)" 0
	assert_at_least "$(stat_of samples --session-dir=session 'comm:copy*')" 300
}

@test "at every lower limit, the daemon says that this is why it cannot start" {
	for limit in {10..40}; do
		refuses 'ulimit -n' with_files "$limit" operf true
	done
}

@test "what a daemon prints as it dies at the start is passed on" {
	mkdir bin
	cp "$(command -v operf)" bin
	printf '#!/bin/sh\necho "libmissing.so: cannot open" >&2\nexit 127\n' >bin/oprofiled
	chmod +x bin/oprofiled
	refuses 'status 127: libmissing.so: cannot open' bin/operf true
}

@test "a daemon that cannot start its thread says so, and leaves the last profile" {
	not_under_sanitizers "they need much address space"
	operf true
	# Each thread asks for a stack as large as the limit.
	refuses 'cannot start a thread' prlimit --stack=$((4 << 30)) --as=$((2 << 30)) operf true
	[ -d oprofile_data/samples/current ] && [ ! -e oprofile_data/samples/previous ]
	assert_contains "$(<oprofile_data/samples/operf.log)" 'cannot start a thread'
}

# Leaves the daemon one descriptor, for a client's connection, and succeeds if that is too few.
starve() {
	local fd=0 free=0

	for (( ; ; fd++)); do
		[ -L "/proc/$pid/fd/$fd" ] || [ $((++free)) -lt 2 ] || break
	done
	prlimit --pid "$pid" --nofile=$fd: || return 0
	opcontrol --status 2>&1 | grep -q 'try again'
}

@test "a request that is answered with 'try again' does nothing" {
	background sleep 1000
	opcontrol --session-dir="$PWD/session" --pid=$! --commit-interval=1h --start
	pid=$(<session/lock)
	wait_for starve
	for request in --reset --save=kept --stop; do
		refuses 'try again' opcontrol $request
	done
	prlimit --pid "$pid" --nofile="$(ulimit -Hn):"
	assert_contains "$(opcontrol --status)" 'Daemon running'
	assert_equal "$(ls -A session/samples)" $'current\noprofiled.log'
}

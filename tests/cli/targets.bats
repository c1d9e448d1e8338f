#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What --pid stands for, when a run ends, and what it is called.
# shellcheck disable=SC2016 # the quoted scripts are for other shells

load helpers
load targets

teardown() {
	touch end
	common_teardown
}

# Makes ./NAME, a shell under that name. With "-c $WORKER" it spins from ./go until ./end exists.
shells() {
	for name; do
		cp /bin/dash "$name"
	done
	export WORKER='echo $$ >>pids; until [ -e go ] || [ -e end ]; do sleep 0.05; done
		until [ -e end ] || [ ! -e pids ]; do :; done'
}

has_lines() {
	[ -e "$2" ] && [ "$(wc -l <"$2")" -ge "$1" ]
}

# Starts a server whose child ./one has the child ./two, and ./other beside it.
start_server() {
	shells one two other
	touch go
	background sh -c './one -c "./two -c \"\$WORKER\" & $WORKER" & wait'
	SERVER=$!
	background ./other -c "$WORKER"
	OTHER=$!
	wait_for has_lines 3 pids
}

# The names of the threads that have samples.
sampled() {
	opreport --format=folded "$@" | cut -d';' -f1 | sort -u | xargs
}

@test "--pid takes the descendants that already run, and no other process" {
	start_server
	for source in auto perf; do
		operf --source=$source --pid $SERVER --duration=500ms
		assert_equal "$(sampled)" 'one two'
		assert_at_least "$(share_of ';__libc_start_main;')" 90
	done
}

@test "each child that starts during the attach is recorded, and once" {
	compile forks
	for source in auto perf perf perf; do
		FORKS=150 check_forks_while_attaching --source=$source
	done
}

@test "--pid is repeated, or takes a list as pidof and pgrep print it" {
	start_server
	for words in "--pid=$SERVER|--pid=$OTHER" "--pid|$SERVER $OTHER" "--pid|$SERVER|$OTHER" \
		"-gp$OTHER|$SERVER,$OTHER" "-p|$SERVER"$'\n'"$OTHER"; do
		readarray -d '|' -t list < <(printf %s "$words")
		operf "${list[@]}" --duration=0.4 2>said
		assert_equal "$(sampled)" 'one other two'
		assert_lacks "$(<said)" warning
	done
	assert_equal "$(operf -g echo --pid 1 2 2>/dev/null)" '--pid 1 2'
	refuses "'x'" operf --pid "$SERVER x"
	refuses "'0'" operf --pid "$SERVER,0"
	refuses empty operf --pid ' '
	refuses 'no process 4194302, nor' oprofiled --session-dir=s --paused --pid 4194302 4194303
}

@test "optop, ocount and opcontrol take the same lists, with the children" {
	start_server
	output=$(optop -n 1 -d 500ms --pid $OTHER $SERVER)
	for name in one two other; do
		assert_matches "$output" "% +/.*/$name\$"
	done
	output=$(ocount -t -b -p $OTHER --pid "$SERVER $OTHER" sleep 0.3)
	while read -r pid; do
		assert_matches "$output" "^$pid,TIMER,[1-9]"
	done <pids

	opcontrol --session-dir="$PWD/s" --pid $OTHER $SERVER
	assert_matches "$(<~/.oprofile/daemonrc)" "^PID=($SERVER,$OTHER|$OTHER,$SERVER)\$"
	sed -i 's/^PID=\(.*\),\(.*\)/PID="\1 \2"/' ~/.oprofile/daemonrc
	opcontrol --start
	sleep 0.4
	opcontrol --shutdown
	assert_equal "$(sampled --session-dir=s)" 'one other two'
}

@test "a process that is missing is passed over, and a thread stands for its process" {
	compile split
	background ./split 100000 2
	target=$!
	wait_for grep -q '^Threads:.2' /proc/$target/status
	thread=$(find /proc/$target/task -mindepth 1 -maxdepth 1 ! -name $target -printf %f)
	attach --separate-thread --pid "$thread" 4194303
	assert_contains "$(<said)" 'warning: there is no process 4194303'
	assert_contains "$(<said)" "$thread is a thread, so all of its process $target"
	sleep 0.4
	kill $target
	wait "$OPERF"
	assert_at_least "$(stat_of samples tid:$target)" 1
	refuses 'no process 4194302, nor' operf --pid 4194302 4194303
}

@test "the profiler and the command that times it are no part of their parent's tree" {
	shells one timer
	touch go
	background ./one -c "$WORKER"
	for source in auto perf; do
		operf --source=$source --pid $BASHPID ./timer -c 'i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done'
		assert_contains "$(sampled)" one
		assert_lacks "$(sampled)" timer
		assert_lacks "$(sampled)" opr
		assert_lacks "$(sampled)" operf
	done
	refuses itself sh -c 'exec operf --pid $$'
}

@test "a user gets the processes of their own, and is told of the others" {
	need_root
	need_user_recording
	prepare_user
	shells mine roots
	touch go pids
	chmod a+w pids
	background sh -c './roots -c "$WORKER" & exec "$@" ./mine -c "$WORKER"' - "${AS_USER[@]}"
	target=$!
	wait_for has_lines 2 pids
	foreign=$(grep -vx $target pids)
	for pids in $target "$target,$foreign"; do
		as_user operf --pid "$pids" --duration=400ms 2>said
		assert_contains "$(<said)" "process $foreign is left out"
		assert_equal "$(as_user opreport --format=folded | cut -d';' -f1 | sort -u)" mine
	done
	assert_contains "$(as_user ocount -p $target true 2>&1)" "process $foreign is left out"
	refuses "process $foreign" as_user operf --pid "$foreign"
	refuses "process $BASHPID" as_user operf --pid $BASHPID
}

@test "operf ends when the last of its targets has" {
	for first in 0 1; do
		pids=()
		for _ in 0 1; do
			background sleep 1000
			pids+=($!)
		done
		attach --pid "${pids[@]}"
		kill "${pids[first]}"
		sleep 0.3
		run ! ended "$OPERF"
		kill "${pids[1 - first]}"
		wait "$OPERF"
	done
}

@test "--duration ends a command and its children, but not a process that was attached to" {
	shells one
	touch go
	began=${EPOCHREALTIME/./}
	operf --duration=500ms sh -c './one -c "$WORKER"; echo late' >out 2>said
	ended "$(<pids)"
	assert_equal "$(<out)" ''
	assert_lacks "$(<said)" 'still running'
	assert_contains "$(sampled)" one
	assert_at_least $((${EPOCHREALTIME/./} - began)) 500000

	operf --duration=500ms sh -c 'sh -c "echo \$\$ >stopped; kill -STOP \$\$" & kill -STOP $$' \
		2>said 3>&-
	assert_lacks "$(<said)" 'still running'
	ended "$(<stopped)"

	background ./one -c "$WORKER"
	operf --duration=100ms --pid $!
	operf --duration=100ms --pid $! sleep 1000
	run ! ended $!
	run -3 operf --duration=1h sh -c 'exit 3'
	for bad in 0 -1s soon ''; do
		refuses --duration operf --duration=$bad true
	done
}

@test "a command after --pid gives the time and the exit status, and ends with the target" {
	start_server
	run -3 operf --pid $SERVER sh -c 'sleep 0.4; exit 3'
	assert_equal "$(sampled)" 'one two'
	run -127 operf --pid $OTHER no-such-command
	assert_equal "$(sampled)" 'one two'

	attach --pid $OTHER sh -c 'echo $$ >timer; exec sleep 1000'
	wait_for test -s timer
	kill $OTHER
	wait "$OPERF"
	assert_contains "$(<said)" 'the target has ended'
	ended "$(<timer)"

	attach --pid $SERVER sleep 1000
	kill -KILL "$(<oprofile_data/lock)"
	status=0
	wait "$OPERF" || status=$?
	assert_equal $status 1
	assert_contains "$(<said)" 'the daemon has ended, so sleep gets SIGTERM'
}

@test "a target that only waits gets a cure that works" {
	background sleep 1000
	wait_for grep -q '^[0-9]* (sleep) S' /proc/$!/stat
	assert_matches "$(operf --pid $! sleep 0.1 2>&1)" '^operf: 0 samples.* --off-cpu shows'
	operf --off-cpu --pid $! sleep 0.5
	assert_equal "$(sampled event:OFF_CPU)" sleep
}

@test "processes that outlive the command are named, with a cure that works" {
	shells one other
	background ./other -c "$WORKER"
	for source in auto perf; do
		rm -f left
		operf --source=$source sh -c '(setsid ./one -c "echo \$\$ >left; $WORKER" &)
			until [ -s left ]; do :; done' 2>said 3>&-
		assert_matches "$(<said)" "warning: the command has ended, but .* still running: .*one"
		assert_matches "$(<said)" "--pid=$(<left)\$"
	done
	touch go
	# shellcheck disable=SC2046 # the cure is two words
	operf --duration=400ms $(grep -o -e '--append.*' said)
	assert_contains "$(sampled)" one
	assert_lacks "$(operf sh -c 'true & wait' 2>&1)" 'still running'
}

@test "--status says what is left of the target" {
	background sleep 1000
	first=$!
	mkfifo fork
	background sh -c 'read -r _ <fork; sleep 1000 & echo $! >orphan'
	second=$!
	assert_matches "$(opcontrol --session-dir="$PWD/s" --status)" '^Source: [a-z]+$'
	opcontrol --session-dir="$PWD/s" --pid $first $second --start
	assert_matches "$(opcontrol --status)" '^Target: running$'
	kill $first
	wait_for ended $first
	assert_matches "$(opcontrol --status)" '^Target: running, but only 1 of 2 processes$'
	echo >fork
	wait $second
	output=$(opcontrol --status)
	kill "$(<orphan)"
	assert_matches "$output" '^Target: gone, but 1 of its descendants still runs$'
	wait_for ended "$(<orphan)"
	assert_matches "$(opcontrol --status)" '^Target: gone, so nothing is being recorded$'
}

@test "--session names the run, and touches no other" {
	compile split
	cp split named
	operf ./split 100
	operf --session='before fix' ./named 100 2>said
	assert_equal "$(sampled)" split
	[ ! -e oprofile_data/samples/previous ]
	assert_contains "$(eval "$(sed -n 's/.*next: //p' said)")" half
	samples=$(stat_of samples session:'before fix')
	refuses --append operf --session='before fix' touch ran
	[ ! -e ran ]
	operf --session='before fix' --append ./named 100
	assert_at_least "$(stat_of samples session:'before fix')" $((samples + 1))
	assert_equal "$(sampled session:'before fix')" named
	operf --session='after, 2' ./named 100 2>said
	assert_contains "$(eval "$(sed -n 's/.*next: //p' said)")" half
	refuses 'next run would replace' operf --session=previous true
	refuses 'plain name' operf --session=../up true
	ln -s /tmp oprofile_data/samples/link
	refuses link operf --session=link --append true
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What containers and service managers do to a program: overlays, pid namespaces and cgroups.

load helpers
load work

PROGRAMS=$OPROF_BUILD/programs
SOURCES=(perf bpf module)
OVERLAYS=(meta xino plain)

teardown() {
	guest_teardown
	for dir in "${OVERLAYS[@]}" lower upper; do
		[ ! -d "$dir" ] || umount -l "$dir"
	done
}

# overlay NAME OPTIONS UPPER: mounts ./NAME, whose upper layer is in the directory UPPER. For each
# case it has a program, NAME-CASE, and a library, CASE.
overlay() {
	local cases=(before after touched linked written moved again)

	mkdir "$1" "lower/$1"{,.links} "$3/$1".{upper,work}
	tee "${cases[@]/#/lower/$1/$1-}" <"$PROGRAMS/loads" >/dev/null
	tee "${cases[@]/#/lower/$1/}" <"$PROGRAMS/first.so" >/dev/null
	chmod +x "lower/$1"/*
	ln "lower/$1"/{linked,"$1-linked"} "lower/$1.links"
	mount -t overlay -o "$2,lowerdir=lower/$1,upperdir=$3/$1.upper,workdir=$3/$1.work" none "$1"
}

# has_code PID FILE
has_code() {
	local maps

	read -rd '' maps <"/proc/$1/maps" || true
	[[ $maps =~ r-xp[^/]*$PWD/$2 ]]
}

# load_and_stop OVERLAY CASE [LIBRARY]: leaves the program of that case stopped in its library.
load_and_stop() {
	background "$1/$1-$2" once "$PWD/$1/${3:-$2}" 1000000 >/dev/null
	wait_for has_code $! "$1/${3:-$2}"
	kill -STOP $!
	LOADED+=($!)
}

# Lets those processes run for a moment. Succeeds once each has five samples in user mode.
all_were_sampled() {
	kill -CONT "${LOADED[@]}"
	sleep 2
	kill -STOP "${LOADED[@]}"
	opcontrol --dump && opreport --format=folded >folded 2>/dev/null &&
		awk -F';' -v wanted=${#LOADED[@]} '
			/^[a-z]+-[a-z]+;/ && !/_\[k\]/ { n = split($NF, last, " "); sum[$1] += last[n] }
			END { for (name in sum) enough += sum[name] >= 5; exit enough < wanted }' folded
}

@test "a file that is copied up keeps its names and stacks, and one that is replaced lends none" {
	modprobe overlay
	mkdir lower upper
	mount -t tmpfs none lower
	mount -t tmpfs none upper
	overlay meta metacopy=on lower
	overlay xino xino=on upper
	overlay plain xino=off upper
	for dir in "${OVERLAYS[@]}"; do
		chmod 700 "$dir"/{,"$dir-"}before
		for file in before after touched linked written moved; do
			load_and_stop "$dir" $file
		done
		chmod 700 "$dir"/{,"$dir-"}{after,linked}
		touch "$dir"/{,"$dir-"}touched
		cp "$PROGRAMS/second.so" "$dir/written"
		install "$PROGRAMS/second.so" "$dir/moved"
		load_and_stop "$dir" again written
	done
	renice 19 "${LOADED[@]}" >/dev/null
	opcontrol --frequency=250 --start
	wait_for all_were_sampled
	opcontrol --shutdown
	named=$(sed -n 's/;_start;.*;main;run_each;run;/ /p' folded)
	for dir in "${OVERLAYS[@]}"; do
		for name in before after touched linked moved; do
			assert_contains "$named" "$dir-$name first"
		done
		assert_contains "$named" "$dir-again second"
	done
	assert_equal "$(grep -E '^[a-z]+-(written|moved);.*second|-again;.*first' folded)" ''
	# What is mapped while recording is described by the source, and not by /proc.
	for source in "${SOURCES[@]}"; do
		use_source "$source"
		operf --source="$source" --frequency=250 plain/plain-before once \
			"$PWD/meta/before" 200 "$PWD/xino/before" 200 "$PWD/plain/before" 200
		opreport --format=folded >folded
		assert_at_least "$(count_in folded ';_start;.*;main;run_each;run;first$')" 50
		assert_equal "$(stat_of truncated_no_file)" 0
	done
}

# bats test_tags=long:6_12
@test "tasks outside the pid namespace have a reason and a cure of their own" {
	background nice -n 19 "$WORK" shares 1000000
	for source in "${SOURCES[@]}"; do
		use_source "$source"
		unshare --pid --fork --mount-proc operf --source="$source" --frequency=250 --system-wide \
			--duration=1s
		opreport --stats >stats
		assert_at_least "$(figure truncated_pid_namespace)" 50
		assert_between "$(figure truncated_unmapped)" 0 5
	done
	run -0 opreport --format=json
	assert_matches "$output" "\"pid_namespace\":$(figure truncated_pid_namespace)[,}]"
	assert_matches "$output" '"cure":"[^"]*outside the daemon.s pid namespace.*--pid=host'
}

SLICE=/sys/fs/cgroup/test.slice

# in_unit COMMAND...: makes the unit's cgroup if need be, and runs COMMAND in it.
in_unit() {
	mkdir -p $SLICE/web.service
	(echo $BASHPID >$SLICE/web.service/cgroup.procs && exec "$@")
}

target_is() {
	opcontrol --status | grep -q "^Target: $1"
}

# bats test_tags=long:6_1
@test "a unit is followed through restarts, and what it ran unsampled is stated" {
	refuses 'no running unit web.service' opcontrol --unit=web --start
	for source in "${SOURCES[@]}"; do
		use_source "$source"
		mkdir -p $SLICE/web.service
		opcontrol --source="$source" --frequency=250 --unit=web --start
		rmdir $SLICE/web.service
		wait_for target_is gone
		mkdir $SLICE/web.service
		wait_for target_is empty
		in_unit "$WORK" shares 300 second
		rmdir $SLICE/web.service $SLICE
		wait_for target_is gone
		mkdir $SLICE
		in_unit true
		wait_for target_is empty
		in_unit "$WORK" shares 300 third
		"$WORK" shares 100 outside
		# With the daemon stopped, one life of the unit is missed, and the start of the next.
		stop_daemon
		for name in missed late; do
			rmdir $SLICE/web.service
			in_unit "$WORK" shares 200 $name
		done
		kill -CONT "$(daemon_pid)"
		wait_for target_is empty
		in_unit "$WORK" shares 300 last
		used=$(awk '$1 == "usage_usec" { print $2 }' $SLICE/web.service/cpu.stat)
		finish
		for name in second third last; do
			assert_at_least "$(count_in folded "^$name;_start;.*;shares")" 30
		done
		assert_equal "$(count_in folded '^(outside|missed|late);') $(figure cgroups_missed)" '0 1'
		assert_between $(($(figure cgroup_gap_ns) / 1000)) 150000 "$used"
		assert_matches "$(opreport 2>&1)" 'came and went unsampled 1 time, .* s of CPU time'
		rmdir $SLICE/web.service $SLICE
		rm -r /var/lib/oprofile/samples
	done
}

# check_python SOURCE NAMED_CALLS: it runs plainly, and in a container from a file that only that has.
check_python() {
	local script=$BATS_TEST_DIRNAME/../programs/runtimes/forked_worker.py name computing pids=()

	use_source "$1"
	# QEMU can run stale code when two CPUs step through one process's probes.
	taskset -pc 0 $BASHPID >/dev/null
	mkdir box
	mkfifo go
	background /usr/bin/python3 -BS "$script" plain go
	pids+=($!)
	PYTHONHOME=/usr background unshare --pid --fork --kill-child --mount-proc sh -c \
		"mount -t tmpfs none box && cp /usr/bin/python3 box/boxed && box/boxed -BS $script boxed go"
	pids+=($!)
	wait_for test -e plain -a -e boxed
	opcontrol --frequency=250 --off-cpu --probe=libc:getpgrp --probe-stacks --start
	exec {go}<>go
	wait "${pids[@]}"
	exec {go}>&-
	finish
	folded_names event:OFF_CPU >blocked
	folded_names --probes >probed
	assert_equal "$(figure source) $(figure runtime_approximate)" "$1 0"
	for name in python3 boxed; do
		computing="^$name;_start;.*;<module>;worker;compute"
		assert_at_least "$(count_in folded "$computing")" 100
		assert_at_least "$(percent_in folded "$computing" "$computing|^$name;.*;.unknown.")" 75
		assert_at_least "$(count_in blocked "^$name;_start;.*;<module>;worker;nap;")" 500000
		assert_between "$(count_in probed "^$name;_start;.*;<module>;worker;ask;")" "$2" 30
		assert_equal "$(count_in probed "^$name;.*;(worker;ask;.*|.unknown.;)getpgrp$")" 30
	done
}

# bats test_tags=long:6_12
@test "module: Python's samples, waits and calls have its frames, in a container too" {
	check_python module 30
}

# bats test_tags=long:6_1
@test "bpf: Python's samples, waits and calls have its frames, in a container too" {
	# A thread that is preempted inside the probe may lose its frames for that call.
	check_python bpf 15
}

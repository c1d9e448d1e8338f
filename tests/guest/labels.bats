# SPDX-License-Identifier: GPL-2.0-or-later
# Samples keep their unit, container and pod, however short the life of their cgroup.
# shellcheck disable=SC2016 # the scripts are for other shells

load helpers

ID=3f2a9c41d07be8556a1c0de94b7f12e3a8d6c5b40918273645fedcba01234567
POD=7d1e4c52-0b9a-4f36-8e21-c5a7f3d90b14
ROOT=/sys/fs/cgroup

setup() {
	common_setup
	prebuilt split
}

# in_cgroup PATH COMMAND...: makes the cgroup for the command, and removes it after.
in_cgroup() {
	mkdir -p "$ROOT/$1"
	(echo $BASHPID >"$ROOT/$1/cgroup.procs" && exec "${@:2}") 3>&-
	rmdir "$ROOT/$1"
}

# bats test_tags=long:6_1
@test "a cgroup that is gone before its samples are counted still labels them" {
	for source in perf bpf module; do
		use_source $source
		opcontrol --source=$source --frequency=250 --start
		in_cgroup "kubepods/pod$POD/$ID" ./split 60
		in_cgroup system.slice/job.service ./split 60
		opcontrol --shutdown
		pod=$(stat_of samples app:split "container:${ID:0:12}" "pod:$POD")
		job=$(stat_of samples app:split unit:job)
		assert_at_least "$pod" 3
		assert_at_least "$job" 3
		assert_equal $((pod + job)) "$(stat_of samples app:split)"
		rm -r /var/lib/oprofile/samples
	done
}

# is_watched DIR: whether the daemon has an inotify watch on it.
is_watched() {
	grep -qs "^inotify .* ino:$(printf %x "$(stat -c %i "$1")") " "/proc/$(daemon_pid)"/fdinfo/*
}

# bats test_tags=long:6_1
@test "a cgroup that is made just before its new parent is watched is not missed" {
	prebuilt late_watch.so
	LD_PRELOAD=$PWD/late_watch.so opcontrol --source=perf --frequency=250 --start
	wait_for is_watched $ROOT
	mkdir $ROOT/late.slice
	wait_for is_watched $ROOT/late.slice
	# Events are taken in order, so the daemon is done with the first when it watches this.
	mkdir $ROOT/later.slice
	wait_for is_watched $ROOT/later.slice
	stop_daemon
	in_cgroup late.slice/job.service ./split 60
	kill -CONT "$(daemon_pid)"
	opcontrol --shutdown
	rmdir $ROOT/late{,r}.slice
	assert_at_least "$(stat_of samples app:split unit:job)" 3
}

# bats test_tags=long:6_12
@test "a daemon in a cgroup namespace labels the containers outside it, whichever root is mounted" {
	background in_cgroup "system.slice/docker-$ID.scope" sh -c 'echo $$ >pid; exec ./split 600000'
	wait_for test -s pid
	for remount in : "umount -l $ROOT && mount -t cgroup2 none $ROOT"; do
		in_cgroup system.slice/agent.service unshare --cgroup --mount \
			sh -ec "$remount; operf --system-wide --frequency=250 --duration=1s"
		assert_at_least "$(stat_of samples app:split container:3f2a)" 10
		assert_equal "$(stat_of samples app:split container:3f2a)" "$(stat_of samples app:split)"
	done
	kill "$(<pid)"
	wait_for ended "$(<pid)"
}

# SPDX-License-Identifier: GPL-2.0-or-later
# What a daemon that is left on meets: blocked time, a full disk, a moving clock, a budget.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load ../cli/already-blocked
load ../cli/blocked

setup() {
	common_setup
	prebuilt split stuck waits
}

teardown() {
	[ ! -d /sys/module/stall_cpu ] || rmmod stall_cpu
	guest_teardown
}

check_full_disk() {
	mkdir small
	mount -t tmpfs -o size=2M,mode=755 tmpfs small
	opcontrol --session-dir="$PWD/small/s" --frequency=250 --start
	./split 300
	opcontrol --dump
	kept=$(stat_of samples --session-dir=small/s comm:split)
	run ! dd if=/dev/zero of=small/filler bs=4096
	cp split other
	./other 300
	refuses 'No space left' opcontrol --dump
	assert_equal "$(stat_of samples --session-dir=small/s comm:split)" "$kept"
	rm small/filler
	./other 300
	opcontrol --shutdown
	assert_at_least "$(stat_of lost_disk --session-dir=small/s)" 50
	assert_at_least "$(share_of '^other;_start;.*;work;half' --session-dir=small/s comm:other --focus='^half$')" 95
	run --separate-stderr opreport --session-dir=small/s
	assert_lacks "$stderr" damaged
	umount small
}

check_cgroup_already_blocked() {
	mkdir -p /sys/fs/cgroup/asleep/below
	start_stuck
	background sleep 1000
	echo "$STUCK" >/sys/fs/cgroup/asleep/below/cgroup.procs
	check_already_blocked --frequency=10 --cgroup=/sys/fs/cgroup/asleep
	assert_equal "$(time_under '^sleep;')" 0
}

check_switch_event() {
	operf --off-cpu -e CONTEXT_SWITCHES:1 ./waits sleep 5
	assert_at_least "$(stat_of samples event:CONTEXT_SWITCHES)" 10
	assert_at_least "$(total_of event:OFF_CPU --focus='^nap$')" 390000
}

check_budget() {
	opcontrol --frequency=1000 --max-overhead=0.3 --start
	./split 4000
	opcontrol --shutdown
	assert_at_least "$(stat_of rate_changes)" 1
	assert_between "$(stat_of samples comm:split)" 1 1600
	# The guest counts the time that its host held it up for, in which there are no ticks.
	assert_between "$(total_of comm:split)" 2400 5000
}

# bats test_tags=long:6_12
@test "module: blocked time has its stacks, and true totals" {
	use_source module
	check_sleeps 500 --frequency=250
	check_rapid_switches 10000 --frequency=250
}

# bats test_tags=long:6_1
@test "bpf: blocked time has its stacks, and true totals" {
	use_source bpf
	check_sleeps 500 --frequency=250
	check_rapid_switches 10000 --frequency=250
}

# bats test_tags=long:6_1
@test "module: threads that are already blocked get their stacks, in the whole system" {
	use_source module
	start_stuck
	check_already_blocked --frequency=10
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: threads that are already blocked get their stacks, in the whole system" {
	use_source bpf
	start_stuck
	check_already_blocked --frequency=10
}

# bats test_tags=long:6_12
@test "bpf: threads of a cgroup that are already blocked get their stacks, and no others" {
	use_source bpf
	check_cgroup_already_blocked
}

# bats test_tags=long:6_1, long:6_12
@test "perf: threads of a cgroup that are already blocked get their stacks, and no others" {
	use_source perf
	check_cgroup_already_blocked
}

# bats test_tags=long:6_1
@test "module: a wait is spread over the time that it took" {
	use_source module
	check_long_wait --frequency=100
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: a wait is spread over the time that it took" {
	use_source bpf
	check_long_wait --frequency=100
}

# bats test_tags=long:6_12
@test "module: a flood of writes to dump makes few commits, and the last is served" {
	use_source module
	opcontrol --frequency=100 --commit-interval=1h --verbose=misc --start
	began=$SECONDS
	as_user sh -c "for i in \$(seq 40); do echo 1 >$SYSCTL/dump; sleep 0.1; done"
	# The first commit is that of the start.
	assert_between "$(grep -c '^committed' /var/lib/oprofile/samples/oprofiled.log)" 2 \
		$((6 + (SECONDS - began) / 10))
	rm /var/lib/oprofile/complete_dump
	as_user sh -c "echo 1 >$SYSCTL/dump"
	wait_for test -e /var/lib/oprofile/complete_dump
}

# bats test_tags=long:6_1
@test "module: every write of root's to dump is served" {
	use_source module
	opcontrol --frequency=100 --commit-interval=1h --verbose=misc --start
	as_user sh -c "for i in \$(seq 10); do echo 1 >$SYSCTL/dump; sleep 0.3; done"
	for _ in 1 2 3 4 5 6; do
		rm -f /var/lib/oprofile/complete_dump
		echo 1 >"$SYSCTL/dump"
		wait_for grep -qx 0 "$SYSCTL/dump"
		# The reply comes after the commits that the daemon had decided on by then.
		opcontrol --status >/dev/null
		opcontrol --status >/dev/null
		[ -e /var/lib/oprofile/complete_dump ]
	done
}

# bats test_tags=long:6_1
@test "module: waits stay true on a CPU that its host stalls" {
	use_source module
	modprobe stall_cpu
	check_rapid_switches 20000 --frequency=250
	assert_at_least "$(awk '{ print int(100 * $6 / $1) }' took)" 10
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: waits stay true on a CPU that its host stalls" {
	use_source bpf
	modprobe stall_cpu
	check_rapid_switches 20000 --frequency=250
	assert_at_least "$(awk '{ print int(100 * $6 / $1) }' took)" 10
}

# bats test_tags=long:6_12
@test "perf: blocked time has its stacks, and true totals" {
	use_source perf
	check_sleeps 500 --frequency=250
}

# bats test_tags=long:6_1
@test "bpf: context switches are sampled while blocked time is recorded too" {
	use_source bpf
	check_switch_event
}

# bats test_tags=long:6_1, long:6_12
@test "perf: context switches are sampled while blocked time is recorded too" {
	use_source perf
	check_switch_event
}

# bats test_tags=long:6_1, long:6_12
@test "module: a full disk costs only what came meanwhile, and that is counted" {
	use_source module
	check_full_disk
}

# bats test_tags=long:6_12
@test "bpf: a full disk costs only what came meanwhile, and that is counted" {
	use_source bpf
	check_full_disk
}

# bats test_tags=long:6_1, long:6_12
@test "perf: a full disk costs only what came meanwhile, and that is counted" {
	use_source perf
	check_full_disk
}

# bats test_tags=long:6_12
@test "module: the budget lowers the rate, and weights make up for it" {
	use_source module
	check_budget
}

# bats test_tags=long:6_1
@test "bpf: the budget lowers the rate, and weights make up for it" {
	use_source bpf
	check_budget
}

# bats test_tags=long:6_1, long:6_12
@test "perf: the budget lowers the rate, and weights make up for it" {
	use_source perf
	check_budget
}

# bats test_tags=long:6_1
@test "a step of the clock starts a segment, and each sample keeps its own time" {
	cp split later
	now=$(date +%s)
	opcontrol --frequency=250 --start
	./split 200
	opcontrol --dump
	date -s "@$((now - 86400))"
	./later 200
	opcontrol --shutdown
	date -s "@$((now + SECONDS))"
	between=$(date -Is -d "@$((now - 3600))")
	assert_equal "$(share_of '^later;' "since:$between")" 0.00
	assert_equal "$(share_of '^split;' "until:$between")" 0.00
	assert_at_least "$(stat_of samples comm:later "until:$between")" 30
	assert_at_least "$(stat_of samples comm:split "since:$between")" 30
}

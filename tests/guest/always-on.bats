# SPDX-License-Identifier: GPL-2.0-or-later
# What a daemon that is left on meets: blocked time, a full disk, a moving clock, a budget.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load ../cli/already-blocked
load ../cli/blocked
load ../cli/runtime-reading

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

# The daemon has the unit's options and capabilities, and the scripts are another user's.
check_service_names_scripts() {
	local unit=$TOP/systemd/oprof.service.in capabilities

	capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' "$unit" | tr 'A-Z \n' 'a-z,,')
	capabilities=${capabilities//cap_/+}
	cp "$PROGRAMS/brief.py" .
	setpriv --no-new-privs --bounding-set="-all,${capabilities%,}" oprofiled --frequency=97 \
		--session-dir=/var/lib/oprofile
	as_user sh -c "for i in 1 2 3 4 5 6 7 8; do sleep 0.4; $PYTHON -S brief.py script 0.1; done"
	opcontrol --shutdown
	assert_at_least "$(count_of '<module>;script;spin')" 40
}

# bats test_tags=long:6_12
@test "module: the service names the functions of short scripts, and of threads already blocked" {
	use_source module
	check_service_names_scripts
	check_already_blocked_frames 2s
}

# bats test_tags=long:6_1
@test "bpf: the service names the functions of short scripts" {
	use_source bpf
	check_service_names_scripts
}

# bats test_tags=long:6_1, long:6_12
@test "perf: the service names the functions of short scripts" {
	use_source perf
	check_service_names_scripts
}

# bats test_tags=long:6_1
@test "under Yama a user's command has its functions, and --pid gets a cure that works" {
	local paranoid pid

	paranoid=$(sysctl -n kernel.perf_event_paranoid)
	sysctl -q kernel.perf_event_paranoid=2 kernel.yama.ptrace_scope=1
	cp "$PROGRAMS"/{brief,split}.py .
	prepare_user
	run --separate-stderr as_user operf --frequency=97 \
		sh -c "$PYTHON -S brief.py script 1; $PYTHON -S brief.py workers 0.15"
	assert_lacks "$stderr" 'cannot read'
	# Without access there would be none. A user's follower is often late on an emulated CPU.
	assert_at_least "$(count_of '<module>;script;spin')" 1
	assert_at_least "$(count_of '<module>;workers;.*worker;spin')" 1

	background "${AS_USER[@]}" "$PYTHON" -S split.py 600 ready
	pid=$!
	wait_for test -e ready
	run --separate-stderr as_user operf --frequency=97 --pid $pid --duration=1s
	assert_equal "$(grep -c 'cannot read the functions.*sysctl kernel.yama.ptrace_scope=0' <<<"$stderr")" 1
	sysctl -q kernel.yama.ptrace_scope=0
	as_user operf --frequency=97 --pid $pid --duration=2s
	sysctl -q kernel.perf_event_paranoid="$paranoid"
	assert_at_least "$(count_of '<module>;main')" 1
}

# A recipe leaves such a page alone, but the naming of a frame waits for it. The daemon reads a
# process's mappings again after ten seconds, which would wait for that reader.
# bats test_tags=long:6_1, long:6_12
@test "perf: a process whose frames lead to a dead mount holds up neither the daemon nor others" {
	use_source perf
	modprobe fuse
	mkdir dead
	background "$PYTHON" -S "$PROGRAMS/dead_mount.py" dead
	local server=$!

	wait_for test -e dead/file
	opcontrol --frequency=97 --start
	timeout 60 "$PYTHON" "$PROGRAMS/damaged.py" dead/file 0.5
	[ ! -e dead.read ]
	background "$PYTHON" "$PROGRAMS/damaged.py" lines:dead/file 600
	wait_for test -e dead.read
	sleep 12
	"$PYTHON" "$PROGRAMS/split.py" 1
	run --separate-stderr -0 timeout 30 opcontrol --shutdown
	assert_lacks "$stderr" killed
	kill $server
	umount -l dead
	assert_at_least "$(count_of '<module>;main')" 30
	assert_between "$(stat_of lost_overflow)" 0 $(($(stat_of samples) / 20))
}

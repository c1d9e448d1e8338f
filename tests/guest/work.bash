# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that run tests/programs/driver/work.c, which is $WORK. Load "helpers" first.

# shellcheck disable=SC2034
WORK=$OPROF_BUILD/programs/work WORK32=$OPROF_BUILD/programs/work32
# An entry point of the kernel, and the one function that it calls, for a system call and a fault.
# shellcheck disable=SC2034
SYSCALL_ENTRY=(entry_SYSCALL_64_after_hwframe do_syscall_64) FAULT_ENTRY=(asm_exc_page_fault exc_page_fault)
# 32-bit Arm programs have no stacks, so the usual one stands in. arm64-kernel.bats has a real one.
if [ "$HOSTTYPE" = aarch64 ]; then
	WORK32=$WORK SYSCALL_ENTRY=(el0t_64_sync el0t_64_sync_handler)
	# shellcheck disable=SC2034
	FAULT_ENTRY=("${SYSCALL_ENTRY[@]}")
fi

# count_in FILE REGEX: the samples of the folded stacks that match the extended REGEX.
count_in() {
	REGEX=$2 awk '{ n = $NF; sub(/ [0-9]+$/, "") } $0 ~ ENVIRON["REGEX"] { sum += n }
		END { print sum + 0 }' "$1"
}

# percent_in FILE PART WHOLE: of the samples that match WHOLE, which must be 100 or more.
percent_in() {
	local whole

	whole=$(count_in "$1" "$3")
	[ "$whole" -ge 100 ] || fail "only $whole samples match '$3'" || return
	awk "BEGIN { printf \"%.2f\", 100 * $(count_in "$1" "$2") / $whole }"
}

# Shuts the daemon down, and leaves its profile in ./folded and its figures in ./stats.
finish() {
	opcontrol --shutdown
	folded_names >folded
	opreport --stats >stats
}

# figure NAME: from ./stats.
figure() {
	[[ $'\n'$(<stats) =~ $'\n'"$1 "([^[:space:]]+) ]] && echo "${BASH_REMATCH[1]}" || echo 0
}

# Loads the driver, stresses it with forks and CPU hotplug, kills the daemon, and unloads it.
hard_round() {
	local storm daemon

	modprobe oprofile
	opcontrol --start --source=module "$@" >/dev/null
	daemon=$(daemon_pid)
	"$WORK" storm 40 3>&- &
	storm=$!
	set_cpu 1 0
	set_cpu 1 1
	kill -KILL "$daemon"
	wait_for rmmod oprofile 2>/dev/null
	wait $storm
	wait_for ended "$daemon"
	rm -r /var/lib/oprofile/samples
}

# The kilobytes that the kernel holds in ways that the driver could leak.
kernel_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' /proc/meminfo
}

# Nothing of the driver's is left in the kernel. kmemleak's findings fail the whole run.
assert_nothing_left() {
	assert_lacks "$(</proc/vmallocinfo)" '[oprofile]'
	assert_equal "$(</sys/kernel/debug/kprobes/list)" ''
	if [ -e /sys/kernel/debug/kmemleak ]; then
		# It reports only what is five seconds old, and what two scans agree on.
		sleep 5
		echo scan >/sys/kernel/debug/kmemleak
		echo scan >/sys/kernel/debug/kmemleak
		assert_equal "$(</sys/kernel/debug/kmemleak)" ''
	fi
}

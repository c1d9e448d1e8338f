# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that run as root in scripts/vm. They have all of tests/cli/helpers.bash, and start with
# the driver unloaded, every CPU up, and no daemon, session or setting.
#
# A test with the tag long:6_1 or long:6_12 runs on that kernel only in "scripts/test long". That is
# for one which repeats there what another kernel or source shows.
# shellcheck source=tests/cli/helpers.bash
. "${BASH_SOURCE[0]%/*}/../cli/helpers.bash"

[ -n "${OPROF_KERNEL-}" ] || fail "these tests change the system; run them with scripts/vm" || exit

SYSCTL=/proc/sys/dev/oprofile

guest_teardown() {
	local pid='' cpu

	[ ! -s /var/lib/oprofile/lock ] || pid=$(</var/lib/oprofile/lock)
	! grep -qsx oprofiled "/proc/$pid/comm" || { kill -KILL "$pid" && wait_for ended "$pid"; }
	common_teardown
	rm -rf /var/lib/oprofile/*
	for cpu in /sys/devices/system/cpu/cpu*/online; do
		[ "$(<"$cpu")" = 1 ] || echo 1 >"$cpu"
	done
	[ ! -d $SYSCTL ] || wait_for rmmod oprofile 2>/dev/null
}

teardown() {
	guest_teardown
}

# prebuilt NAME...: copies programs of "make guest-programs" here.
prebuilt() {
	cp "${@/#/$OPROF_BUILD/programs/}" .
}

# use_source module|bpf|perf: makes it the one that the commands choose by themselves.
use_source() {
	if [ "$1" = module ]; then
		unset OPROF_SOURCE
		modprobe oprofile
	else
		export OPROF_SOURCE=$1
		[ ! -d $SYSCTL ] || wait_for rmmod oprofile 2>/dev/null
	fi
}

# The process ID of the daemon of the default session.
daemon_pid() {
	cat /var/lib/oprofile/lock
}

# is_stopped PID
is_stopped() {
	grep -q '^State:.T' "/proc/$1/status"
}

# Sends the daemon SIGSTOP, and waits until its collecting thread has stopped.
stop_daemon() {
	kill -STOP "$(daemon_pid)"
	wait_for is_stopped "$(daemon_pid)"
}

# set_cpu NUMBER 0|1
set_cpu() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Command sequences from scripts and manuals that were written for OProfile.
# One kernel is enough.

load helpers
load work

setup() {
	common_setup
	cp "$WORK" work
	# Under emulation, the default rate would take most of the machine.
	opcontrol --frequency=200
}

busy() {
	./work shares 300
}

# control ARGUMENTS...: each is a run of opcontrol.
control() {
	local arguments

	for arguments; do
		# shellcheck disable=SC2086
		opcontrol $arguments || return
	done
}

@test "a call graph for gprof2dot" {
	control --callgraph=16 --start && busy && control --stop --dump
	assert_matches "$(opreport -cgf)" "^[0-9]+ +[0-9.]+ +/.*/work.c:[0-9]+ +$PWD/work .*fifty$"
}

@test "a test harness that names the kernel" {
	control '--setup --no-vmlinux --event=default' --shutdown --reset --start && busy
	control --stop --dump
	assert_matches "$(opreport -l vmlinux -p /lib/modules)" '^[0-9]+ .*idle|halt'
	assert_contains "$(opreport --long-filenames)" "$PWD/work"
	control --shutdown
}

@test "saving while the daemon dies" {
	control --init '--start --no-vmlinux' && busy && control --stop --dump
	# shellcheck disable=SC2046
	kill $(pidof oprofiled)
	control --save=kept
	assert_matches "$(opreport --demangle=smart --symbols --merge tgid session:kept "$PWD/work")" ' fifty$'
}

@test "resetting and saving while sampling" {
	control --init '--setup --no-vmlinux --separate=lib --callgraph=20 --image=all' --start --reset
	busy && control --dump --save=cts.0
	assert_matches "$(opreport -l session:cts.0 "image:$PWD/w*")" ' fifty$'
}

@test "settings accumulate, and an event of one processor is refused by name" {
	control '--setup --no-vmlinux' --init
	refuses L2_LINES_IN opcontrol --event=CPU_CLK_UNHALTED:100000:0x00:0:1 --event=L2_LINES_IN:1000:0:0:1
	control --reset '--start --separate=thread,library' && busy && control --dump --shutdown
	assert_matches "$(opreport -l -m tgid)" ' fifty$'
}

@test "a benchmark loop, and reports on a live session" {
	# Whoever reports is in the group that the package makes.
	echo "oprofile:x:$NOBODY:" >group
	unshare -m sh -c 'mount --bind group /etc/group && opcontrol --start'
	for _ in 1 2; do
		control --reset && busy && control --dump
		as_user opreport --no-header ./work >report
		assert_between "$(awk 'NR == 2 { print $1 } END { if (NR == 1) print $1 }' report)" 30 120
	done
	assert_contains "$(opreport)" work
	assert_matches "$(opreport -d)" ' fifty$'
}

@test "a paused daemon, and a first use in one command" {
	control --start-daemon --start && busy && control --stop --dump --shutdown
	rm -r ~/.oprofile
	control '--start --no-vmlinux'
	assert_matches "$(<~/.oprofile/daemonrc)" '^VMLINUX=none$'
	control --dump
	assert_contains "$(opreport)" work
	control --stop --reset --shutdown
}

@test "saving by name" {
	assert_contains "$(control --start)" $'Daemon started.\nProfiler running.'
	busy && control --save=named --shutdown
	[ -d /var/lib/oprofile/samples/named ]
}

@test "operf on a command and on the system, then opreport and opannotate" {
	operf ./work shares 200
	assert_contains "$(opreport)" work
	assert_contains "$(opannotate --assembly -i fifty)" '<fifty>:'
	background env --default-signal operf --system-wide 2>said
	wait_for grep -qs started said
	busy
	kill -INT $! && wait $!
	assert_contains "$(opannotate --source -i fifty)" 'SPIN(5 * unit)'
}

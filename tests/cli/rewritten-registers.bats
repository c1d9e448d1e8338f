# SPDX-License-Identifier: GPL-2.0-or-later
# Samples that are taken while the kernel replaces a task's user registers.

load helpers

setup() {
	common_setup
	need_root
}

@test "a sample in signal delivery or sigreturn has no user frames, and says why" {
	compile signal-storm
	operf ./signal-storm 1000
	opreport --format=folded | grep -E 'sigreturn[^;]*_\[k\]|setup_rt_frame' >rewriting
	assert_at_least "$(awk '{ n += $NF } END { print n }' rewriting)" 30
	assert_equal "$(grep -vE '^signal-storm;\[truncated\](;[^;]*_\[k\])+ [0-9]+$' rewriting)" ''
	assert_at_least "$(stat_of truncated_rewritten)" 30
	assert_at_least "$(share_of ';main;pester;kill;')" 10
}

@test "a stopped task, whose registers are intact, keeps its user frames" {
	# shellcheck disable=SC2016
	operf --off-cpu bash -c '(until grep -q "^State:.T" /proc/$$/status; do sleep 0.01; done
		sleep 0.1; kill -CONT $$) & kill -STOP $$; wait'
	assert_at_least "$(share_of '^bash;[^[].*;kill;.*do_signal_stop' event:OFF_CPU --focus=do_signal_stop)" 99
}

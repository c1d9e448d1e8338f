# SPDX-License-Identifier: GPL-2.0-or-later
# The warning that --off-cpu has added to a CPU profile.

load helpers
load reports

# switching SAMPLES [EVENT_LINE]: a session with that many samples of 1000 in a context switch.
switching() {
	rm -rf oprofile_data
	make_session <<-END
		event 0 TIMER 0 1000000
		${2-host here}
		$1 /app!main;vmlinux!finish_task_switch.isra.0
		$((1000 - $1)) /app!main
	END
}

@test "a report warns of many samples in switches, if they were being recorded" {
	switching 400 'event 3 OFF_CPU 0 0'
	for view in --symbols --format=folded --merge=cpu; do
		report $view >/dev/null
		assert_matches "$(<warnings)" '40.0% of the CPU samples are in context switches.*without --off-cpu'
	done
	switching 50 'event 3 OFF_CPU 0 0'
	report -l >/dev/null
	assert_lacks "$(<warnings)" switches
	switching 400
	report -l >/dev/null
	assert_lacks "$(<warnings)" switches
}

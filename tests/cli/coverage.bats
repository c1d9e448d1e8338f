# SPDX-License-Identifier: GPL-2.0-or-later
# The perf source gives each task its own timer. What that biases is cured, and what it misses is told.
# shellcheck disable=SC2154 # bats sets lines, output and stderr

load helpers
load reports

# The first CPU that the test may use. Tasks swap their timers only when they share one.
one_cpu() {
	awk '$1 == "Cpus_allowed_list:" { print $2 + 0 }' /proc/self/status
}

assert_parent_has_its_share() {
	local between alone

	between=$(share_of ';between_children' "$@")
	alone=$(share_of ';alone' "$@")
	assert_near "$(awk "BEGIN { print 100 * $between / ($between + $alone) }")" 50 20
}

@test "a thread that starts short children keeps its samples, whichever thread it is" {
	local how

	need_user_recording
	compile children
	for how in 'main thread' 'thread process' 'grandchild thread' 'crowd thread'; do
		# shellcheck disable=SC2086 # it is two words
		as_user operf -d s taskset -c "$(one_cpu)" ./children $how
		assert_parent_has_its_share --session-dir=s
	done
}

@test "so does one that was running before --pid" {
	compile children
	mkfifo go
	exec 5<>go
	background sh -c "exec taskset -c $(one_cpu) ./children waiting thread <go >out"

	local target=$!

	wait_for grep -qs ready out
	background operf --source=perf -d s --pid=$target 2>log
	wait_for grep -q started log
	echo >&5
	wait $!
	assert_parent_has_its_share --session-dir=s
}

@test "time in a kernel that may not be sampled is stated, with its size and its application" {
	local statement='[0-9]+% of the CPU time has no samples \([0-9.]+ of [0-9.]+ s\), such as in dd \([0-9.]+ s\): time in the kernel is not in this profile; record as root'

	need_user_recording
	run -0 as_user operf -d s sh -c 'dd if=/dev/urandom of=/dev/null bs=64k count=3000; true'
	if [ "$(</proc/sys/kernel/perf_event_paranoid)" -lt 2 ]; then
		assert_lacks "$output" 'no samples'
		return
	fi
	assert_matches "${lines[-1]}" "^operf: [0-9]+ samples?, .*0 lost; $statement"
	assert_matches "$(opreport --session-dir=s 2>&1)" "$statement"
	assert_between $((100 * $(stat_of unsampled_ns --session-dir=s) / $(stat_of target_cpu_ns --session-dir=s))) 80 100
}

@test "short processes are stated by application, even if there is no sample at all" {
	run -0 operf --source=perf --frequency=50 -d s sh -c \
		"for i in \$(seq 300); do seq 300 | sort -r >/dev/null; done"
	assert_matches "${lines[-1]}" ' 0 lost; [0-9]+% of the CPU time has no samples .* sort \([0-9]+ short runs\).*: short tasks .* 20 ms .*; record as root with --source=bpf'
	assert_matches "$(opreport --session-dir=s 2>&1)" 'has no samples .* sort \([0-9]+ short runs\)'
}

@test "short threads are stated with the time of their process" {
	compile children
	run -0 operf --source=perf -d s ./children brief
	assert_matches "${lines[-1]}" '0 lost; [0-9]+% .*such as in children \(0\.[2-9][0-9] s\): short tasks'
	assert_equal "$(stat_of tasks_timed --session-dir=s)" 1501
}

@test "every report states the time without samples" {
	make_session <<-'END'
		flags 32
		target_cpu_ns 1000000000
		tasks_timed 900
		lost_overflow 50
		filtered 50
		app /bin/dd
		unsampled 400000000
		app /bin/sort
		unsampled 0
		300 /app!f
	END
	assert_contains "$(report --stats)" 'unsampled_ns 600000000'
	report -l >/dev/null
	assert_contains "$(<warnings)" '60% of the CPU time has no samples (0.60 of 1.00 s), such as in dd (0.40 s), sort (1 short run): short tasks end before the period of 1 ms is over, and time in the kernel is not in this profile; record as root'
	assert_equal "$(grep -c kernel warnings)" 1
	assert_contains "$(report --format=json)" '"cpu_ms":1000,"unsampled_ms":600,"unsampled_apps":[{"app":"/bin/dd","ms":400,"short_runs":1},'
	assert_contains "$(report --format=html)" '60% of the CPU time has no samples'
}

@test "a little time without samples is not worth a warning" {
	printf '%s\n' 'target_cpu_ns 325000000' 'tasks_timed 50' '300 /app!f' | make_session share
	printf '%s\n' 'target_cpu_ns 15000000' 'tasks_timed 50' '3 /app!f' | make_session size
	for name in share size; do
		report -l session:$name >/dev/null
		assert_equal "$(<warnings)" ''
	done
}

@test "too many threads for the limit on descriptors is one error, whose number is enough" {
	local target enough

	compile children
	background ./children idle 200 >out
	target=$!
	wait_for grep -qs ready out
	refuses 'cannot follow 201 threads' prlimit --nofile=256 operf --source=perf -d s --pid=$target
	assert_contains "$stderr" --source=bpf
	enough=${stderr##*at least }
	run -0 prlimit --nofile="$enough" operf --source=perf -d s --pid=$target --duration=50ms
	assert_lacks "$output" warning
}

@test "samples of cycles are compared with the cycles that were counted" {
	local line

	# A cycle takes 0.5 ns in the 0.4 s of user mode, of which three quarters were sampled.
	for line in 'tasks_timed 1' 'tasks_timed 400'; do
		make_session "${line#* }" <<-END
			flags 32
			event 1 CPU_CLK_UNHALTED 2000000 2000000
			target_cpu_ns 1000000000
			cycles_counted 800000000
			$line
			app /bin/dd
			unsampled 600000000
			300 /app!f
		END
	done
	assert_contains "$(report --stats session:1)" 'unsampled_ns 700000000'
	assert_contains "$(<warnings)" '(0.70 of 1.00 s), such as in dd (0.60 s): time in the kernel'
	report session:400 >/dev/null
	assert_contains "$(<warnings)" 'short tasks end before the period of 1 ms is over'
}

@test "a session that is still being recorded states it too" {
	compile children
	mkfifo go
	background sh -c 'read -r line <go; ./children brief; exec sleep 600'
	opcontrol --session-dir="$PWD/s" --source=perf --pid=$! --start
	echo >go
	wait_for sh -c 'opcontrol --dump; opreport --session-dir=s 2>&1 |
		grep -q "has no samples.* in children"'
}

@test "the applications never have more time without samples than there is" {
	printf '%s\n' 'flags 32' 'target_cpu_ns 900000000' 'app /a' 'unsampled 600000000' 'app /b' \
		'unsampled 300000000' '300 /app!f' | make_session
	report >/dev/null
	assert_contains "$(<warnings)" '(0.60 of 0.90 s), such as in a (0.40 s), b (0.20 s):'
}

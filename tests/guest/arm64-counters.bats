#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The cycle counter of QEMU's arm64, on each source. It counts a cycle in each nanosecond, also while
# its CPU is idle, and no other event counts at all. tests/matrix/arm64-counters.bats runs this.
# bats file_tags=arm64
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load ../cli/reports

setup() {
	common_setup
	unset LIBPFM_FORCE_PMU
	prebuilt split tenth
	# Emulation makes samples so slow that the kernel would lower its limit by itself.
	set_limit 100000
}

# The limit can be set only while the kernel may lower it.
set_limit() {
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	echo "$1" >/proc/sys/kernel/perf_event_max_sample_rate
	echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
}

# note TEXT: a figure for the log.
note() {
	echo "# $*" >&3
}

# The load of tenth in its last eight whole seconds. Emulation makes the start of a program slow.
# A second has so few samples that some of its time may go to the next one.
loads() {
	opreport --timeline --interval=1s -n app:tenth | awk '{ print $4 }' | tail -n 9 | head -n 8
}

# wall_ms REGEX: the time of the stacks of tenth that match.
wall_ms() {
	opreport --wall --format=folded app:tenth |
		REGEX=$1 awk '$0 ~ ENVIRON["REGEX"] { us += $NF } END { print int(us / 1000) }'
}

@test "a program that is busy a tenth of the time has a load near 0.1" {
	for source in module bpf perf; do
		use_source $source
		for scope in '' --system-wide; do
			operf $scope --frequency=250 ./tenth 200
			loads=$(loads)
			note "$source $scope: loads ${loads//$'\n'/ }"
			assert_equal "$(opreport --format=json | jq -r '.source + " " + .events[0].name')" \
				"$source CPU_CLK_UNHALTED"
			assert_near "$(awk '{ sum += $1 } END { print sum / NR }' <<<"$loads")" 0.1 0.03
		done
	done
}

@test "--wall adds up to the time that has passed, and pprof has the samples and their time" {
	for source in module bpf perf; do
		use_source $source
		operf --off-cpu --frequency=250 ./tenth 60 >took
		read -r cpu_ms all_ms <took
		all=$(wall_ms ';main[; ]') on_cpu=$(($(wall_ms .) - $(wall_ms '\[(sleep|runnable)\] [0-9]+$')))
		totals=$(pprof_totals event:CPU_CLK_UNHALTED app:tenth)
		note "$source: $on_cpu ms on a CPU and $all in main; truly $cpu_ms and $all_ms; ${totals//$'\n'/ }"
		assert_near "$on_cpu" "$cpu_ms" $((cpu_ms / 4))
		assert_near "$all" "$all_ms" $((all_ms / 10))
		assert_near "$(awk '$1 == "cpu/nanoseconds" { print $2 / 1e6 }' <<<"$totals")" "$on_cpu" 2
		assert_matches "$totals" '^samples/count [1-9]'
	done
}

@test "processes that end before their clocks are read get an estimate that is close" {
	for source in bpf perf; do
		use_source $source
		operf --frequency=250 sh -c 'for i in 1 2 3 4 5; do ./split 100; done' >took
		cpu_ms=$(awk '{ ms += $1 } END { print ms }' took)
		got=$(pprof_totals app:split | awk '$1 == "cpu/nanoseconds" { print int($2 / 1e6) }')
		note "$source: $got ms of $cpu_ms, and $(stat_of cpu_estimated_ns) ns estimated"
		assert_near "$got" "$cpu_ms" $((cpu_ms / 5))
	done
}

@test "ocount agrees with perf stat" {
	for command in './split 2000' './split 1000 2'; do
		# shellcheck disable=SC2086
		ocount -b -f ours $command && perf stat -x , -e cycles -o theirs $command
		ours=$(cut -d , -f 2 ours) theirs=$(awk -F , '/cycles/ { print $1 }' theirs)
		note "$command: ocount $ours, perf stat $theirs"
		assert_near $((100 * ours / theirs)) 100 10
	done
}

@test "plain cycles, precise ones and those of user mode all find the split" {
	for source in module bpf perf; do
		use_source $source
		for event in default cycles:pp cycles:u; do
			run --separate-stderr -0 operf -e $event --frequency=250 ./split 2000
			opreport --format=folded >stacks
			shares=$(awk -F '[; ]' '/;main;work;/ { all += $NF; for (i = 1; i < NF; i++) in_[$i] += $NF }
				END { for (i = 0; i < split("half three_tenths fifth", name, " "); )
					printf "%.1f ", 100 * in_[name[++i]] / all }' stacks)
			note "$source $event: $shares; ${stderr##*operf: }"
			assert_lacks "$stderr" 'timer stands in'
			read -r half three_tenths fifth <<<"$shares"
			assert_near "$half" 50 6
			assert_near "$three_tenths" 30 6
			assert_near "$fifth" 20 6
		done
		assert_lacks "$(<stacks)" '_[k]'
	done
}

@test "events that take turns on the counters are scaled" {
	# There are six counters and one for cycles alone. The driver has room for fewer events.
	events=$(printf 'cycles:%d,' $(seq 40000000 100000 41100000))
	for source in bpf perf; do
		use_source $source
		run --separate-stderr -0 operf --no-callgraph -e "${events%,}" ./split 4000
		assert_contains "$stderr" 'takes turns on a counter'
		opreport --format=json >json 2>warnings
		assert_contains "$(<warnings)" 'was multiplexed'
		note "$source: $(jq -c '[.events[] | [.total, .observations]]' json)"
		assert_near "$(jq '[.events[] | .total * .period] | add / length / 1e6' json)" "$output" 600
		assert_at_least "$(jq '[.events[].total] | add' json)" "$(jq '[.events[].observations] | add * 1.3' json)"
	done
}

@test "the driver's event is scaled when another profiler takes the counters" {
	use_source module
	events=$(printf 'cycles,%.0s' {1..13})
	perf stat -a -o /dev/null -e "${events%,}" \
		operf --no-callgraph -e cycles:10000000 ./split 4000 >took 2>err
	opreport --format=json app:split >json
	note "$(jq -c '.events[0]' json), in $(<took) ms"
	assert_contains "$(<err)" 'takes turns on a counter'
	assert_near "$(jq '.events[0].total * 10' json)" "$(<took)" 800
	assert_between "$(jq '.events[0] | .total / .observations' json)" 1.5 2.5
}

rate_has_changed() {
	./split 300 >/dev/null
	opcontrol --dump
	[ "$(stat_of rate_changes)" -gt 0 ]
}

@test "a change of rate survives a limit that has been lowered" {
	for source in module bpf perf; do
		use_source $source
		set_limit 100000
		opcontrol --reset
		opcontrol --frequency=500 --max-overhead=0.01 --start-daemon
		set_limit 1
		opcontrol --start
		wait_for rate_has_changed
		samples=$(stat_of samples)
		./split 1000
		opcontrol --shutdown
		note "$source: $(stat_of rate_changes) changes; $samples samples, then $(stat_of samples)"
		assert_equal "$(stat_of partial)" 0
		assert_lacks "$(</var/lib/oprofile/samples/oprofiled.log)" 'cannot change'
	done
}

@test "a CPU that is offline does no harm, and is sampled once it is back" {
	for source in module bpf perf; do
		use_source $source
		set_cpu 1 0
		assert_matches "$(ocount -b -s sleep 0.1)" '^CPU_CLK_UNHALTED,[1-9]'
		run --separate-stderr -0 operf --separate-cpu --frequency=250 sh -c \
			'./split 500; echo 1 >/sys/devices/system/cpu/cpu1/online; taskset -c 1 ./split 1500'
		note "$source: $(stat_of samples app:split cpu:0) and $(stat_of samples app:split cpu:1) samples"
		assert_lacks "$stderr" 'not counted'
		assert_at_least "$(stat_of samples app:split cpu:0)" 50
		assert_at_least "$(stat_of samples app:split cpu:1)" 100
	done
}

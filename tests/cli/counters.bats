#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Hardware counters, with tests/programs/pmu.c in place of a PMU. Its events count nanoseconds.
# bats file_tags=x86
# shellcheck disable=SC2016,SC2154 # inner shells expand their words, and bats sets stderr

load helpers
load reports

setup_file() {
	cd "$BATS_FILE_TMPDIR" && compile pmu -shared -fPIC && compile split -no-pie && compile tenth
}

setup() {
	common_setup
	ln -s "$BATS_FILE_TMPDIR"/{split,tenth} .
	export LIBPFM_FORCE_PMU=skl PMU_LOG=$PWD/opened PMU_ROOT=$PWD/root
	DEVICES=$PMU_ROOT/sys/bus/event_source/devices
	mkdir -p "$DEVICES" "$PMU_ROOT/sys/module/kvm_intel"
	echo 0 >"$PMU_ROOT/sys/module/kvm_intel/refcnt"
}

# with_pmu [SETTING...] COMMAND...
with_pmu() {
	: >"$PMU_LOG"
	env LD_PRELOAD="$BATS_FILE_TMPDIR/pmu" "$@"
}

# add_pmu NAME TYPE CPUS [EVENT=NUMBER...]
add_pmu() {
	local event

	mkdir -p "$DEVICES/$1/events"
	echo "$2" >"$DEVICES/$1/type"
	echo "$3" >"$DEVICES/$1/cpus"
	for event in "${@:4}"; do
		echo "event=${event#*=}" >"$DEVICES/$1/events/${event%=*}"
	done
}

# opened FIELDS: the distinct events that were sampled or counted on CPUs 0 and 1.
opened() {
	awk '$3 == 0 || $3 == 1' "$PMU_LOG" | cut -d ' ' -f "$1" | sort -u | paste -sd ,
}

# It runs for 100 ms on CPU 0, and 200 ms on CPU 1.
ON_BOTH=(taskset -c 0 sh -c './split 100 >/dev/null; taskset -c 1 ./split 200 >/dev/null')

# The count and the percentage of the time in which it was counted, in millions.
counted() {
	awk -F , '{ print int($2 / 1000000), $3 }' counts
}

# On the bpf source, the faults of any neighbour lengthen the period. A process's time is only known
# to within its last period, so the rate is high enough to keep that short.
operf_by_faults() {
	with_pmu PMU_FAULTS=1 operf --frequency=10000 "$@"
}

@test "the time of cycles is the CPU time that was measured, whatever the period" {
	operf_by_faults ./tenth 24 >took
	read -r cpu_ms all_ms <took
	assert_near "$(opreport --timeline --interval=1d -n | awk '$NF == "tenth" { print $4 }' | sort -r | head -n 1)" \
		"$cpu_ms / $all_ms" 0.03
	totals=$(pprof_totals)
	assert_near "$(awk '$1 == "cpu/nanoseconds" { print $2 / 1e6 }' <<<"$totals")" "$cpu_ms" 15
	assert_contains "$totals" "samples/count $(opreport --format=json | jq '.events[0].total')"
	assert_contains "$totals" CPU_CLK_UNHALTED/count
}

@test "each process has its own time, though their cycles differ in length" {
	need_root
	operf_by_faults --off-cpu sh -c './tenth 10 >slow
		dd if=/dev/zero of=/dev/null bs=64M count=1 2>/dev/null'
	read -r cpu_ms _ <slow
	assert_near "$(opreport --wall --format=folded 2>/dev/null |
		awk '/^tenth/ && !/\[(sleep|runnable)\]/ { us += $NF } END { print us / 1000 }')" "$cpu_ms" 12
}

@test "processes that end before their clocks are read get a time that is close" {
	with_pmu operf --source=perf sh -c 'for i in $(seq 20); do ./tenth 2 & done; wait' >took
	assert_near "$(pprof_totals app:tenth | awk '$1 == "cpu/nanoseconds" { print $2 / 1e6 }')" \
		"$(awk '{ ms += $1 } END { print ms }' took)" 50
}

@test "the cycles of an older session are timed by their weight, and that is called an estimate" {
	make_session <<-END
		event 1 CPU_CLK_UNHALTED 0 0 1000
		weight 200000
		1000 /app!f
	END
	assert_matches "$(report --timeline)" ' 1000 100.000 0.10 '
	assert_contains "$(<warnings)" 'their CPU time is an estimate'
}

@test "the service samples on the timer, unless it is given an event" {
	read -ra options < <(sed -n 's/^ExecStart=[^ ]* [^ ]* \(.*\) \$OPTIONS$/\1/p' \
		"$TOP/systemd/oprof.service.in")
	for event in '' --event=cycles; do
		with_pmu oprofiled --session-dir="$PWD/s$event" --pid=$BASHPID "${options[@]}" $event 3>&-
		opcontrol --session-dir="$PWD/s$event" --shutdown
		assert_equal "$(opened 1,2)" "${event:+0 0}"
	done
}

@test "a CPU that lacks the event is left out, and the time there is reported" {
	run --separate-stderr -0 with_pmu PMU_LACKS=1 operf --source=perf "${ON_BOTH[@]}"
	assert_contains "$stderr" 'CPU_CLK_UNHALTED is not counted on CPU 1,'
	assert_between "$(stat_of samples app:split)" 70 150
	opreport --format=json >json 2>warnings
	assert_matches "$(<warnings)" 'was not counted for [56][0-9]\.[0-9]% of the time'
	assert_equal "$(jq -c '.events[0] | [.scaled, .absent_ms >= 190]' json)" '[false,true]'
	with_pmu PMU_LACKS=0 operf taskset -c 1 ./split 100
	assert_at_least "$(stat_of samples)" 70
}

@test "an event is opened on the PMU of each kind of core" {
	add_pmu cpu_core 4 0
	add_pmu cpu_atom 10 1
	with_pmu PMU_HYBRID=new operf -e LONGEST_LAT_CACHE:1000000:MISS "${ON_BOTH[@]}"
	assert_equal "$(opened 1-3)" '10 0x412e 1,4 0x412e 0'
	assert_between "$(stat_of samples app:split)" 250 400
	with_pmu PMU_HYBRID=new operf "${ON_BOTH[@]}"
	assert_equal "$(opened 1-3)" '0 0x400000000 0,0 0xa00000000 1'
	assert_equal "$(opreport --format=json | jq '.events[0].scaled')" false
	with_pmu PMU_HYBRID=old operf "${ON_BOTH[@]}"
	assert_between "$(stat_of samples app:split)" 250 400
}

# The program runs for 150 ms on each kind. Its clock includes the switches, which a counter misses.
@test "ocount adds up the kinds of core, and makes up nothing for one that lacks the event" {
	add_pmu armv8_big 8 0 l1d_cache=0x0004 only_big=0x00c1
	add_pmu armv8_little 10 1 l1d_cache=0x0004
	export PMU_BIG=8
	for case in 'new cycles' 'old cycles' 'new L1D_CACHE'; do
		with_pmu PMU_HYBRID="${case% *}" taskset -c 0 ocount -b -f counts -e "${case#* }" "${ON_BOTH[@]}"
		read -r count percent < <(counted)
		assert_between "$count" 250 450
		assert_equal "$percent" 100.00
	done
	with_pmu PMU_HYBRID=new taskset -c 0 ocount -b -f counts -e only_big "${ON_BOTH[@]}" 2>err
	assert_contains "$(<err)" 'ONLY_BIG is not counted on CPU 1,'
	read -r count percent < <(counted)
	assert_between "$count" 100 190
	assert_equal "$percent" 100.00
	with_pmu PMU_HYBRID=new PMU_TURNS=2 taskset -c 0 ocount -b -f counts "${ON_BOTH[@]}"
	read -r count percent < <(counted)
	assert_between "$count" 250 450
	assert_near "$percent" 50 2
}

@test "ocount scales a count by all the time of the children, even if the kernel forgets some" {
	with_pmu PMU_TURNS=2 PMU_FORGETS=1 ocount -b -f counts "${ON_BOTH[@]}"
	read -r count percent < <(counted)
	assert_between "$count" 250 450
	assert_near "$percent" 50 2
}

@test "events that only the kernel lists can be listed and sampled" {
	add_pmu armv8_big 8 0 l1d_cache=0x0004 only_big=0x00c1 cpu_cycles=0x0011
	add_pmu armv8_little 10 1 l1d_cache=0x0004
	assert_equal "$(with_pmu ophelp | grep -oE '^(L1D_CACHE|ONLY_BIG|CPU_CYCLES):' | xargs)" \
		'L1D_CACHE: ONLY_BIG:'
	assert_equal "$(with_pmu ophelp ONLY_BIG)" 193
	with_pmu PMU_HYBRID=new PMU_BIG=8 operf -e only_big:1000000 "${ON_BOTH[@]}" 2>err
	assert_equal "$(opened 1-3)" '8 0xc1 0'
	assert_contains "$(<err)" 'ONLY_BIG is not counted on CPU 1,'
}

@test "a multiplexed event is scaled, and every report says so" {
	run --separate-stderr -0 with_pmu PMU_TURNS=4 operf -e instructions:500000 ./split 400
	assert_contains "$stderr" 'INST_RETIRED takes turns on a counter'
	opreport --format=json >json 2>warnings
	assert_contains "$(<warnings)" 'INST_RETIRED was multiplexed: it had a counter for 25.0% of the time'
	assert_equal "$(jq '.events[0].scaled' json)" true
	assert_near "$(jq '.events[0] | .total / .observations' json)" 4 0.3
	assert_contains "$(opreport 2>/dev/null)" 'count 500000 (scaled: counted 25.0% of the time)'
	opreport --format=pprof 2>/dev/null | gzip -d | grep -aq 'scaled by 4.00'
}

@test "time that a first, short reading took for a stall counts once multiplexing is certain" {
	with_pmu PMU_TURNS=4 operf -e instructions:500000 sh -c 'sleep 0.6; exec ./split 400' 2>err
	assert_contains "$(opreport 2>&1)" 'it had a counter for 25.0% of the time'
}

@test "time that passes between the readings of two events is counted once" {
	with_pmu PMU_TURNS=4 PMU_SLOW=10000 operf --source=perf -e instructions:500000 ./split 600 2>err
	assert_contains "$(opreport 2>&1)" 'it had a counter for 25.0% of the time'
}

@test "tasks that move between CPUs, fork and pause are not taken for multiplexing" {
	with_pmu operf --source=perf -e cycles,instructions:1000000 sh -c \
		'for cpu in 0 1 0 1; do taskset -c $cpu ./split 100 2 & sleep 0.05; done; wait' 2>err
	assert_lacks "$(<err)" 'takes turns'
	assert_equal "$(stat_of counters_running_ns)" "$(stat_of counters_enabled_ns)"
	assert_between "$(stat_of counters_running_ns)" 1600000000 2400000000
}

@test "a stall at a switch is not taken for multiplexing, but the turns of a quiet program are" {
	with_pmu PMU_STALL=2500000 taskset -c 0 operf --source=perf ./split 200 2>err
	assert_lacks "$(<err)" 'takes turns'
	assert_equal "$(stat_of counters_running_ns)" "$(stat_of counters_enabled_ns)"
	with_pmu PMU_TURNS=2 operf --source=perf ./tenth 20 2>err
	assert_contains "$(<err)" 'takes turns'
	assert_near $((100 * $(stat_of counters_running_ns) / $(stat_of counters_enabled_ns))) 50 8
}

@test "the most precise level that works is used, and one that is asked for is obeyed or refused" {
	for level in 3 2 0; do
		with_pmu PMU_PRECISE=$level operf true
		assert_equal "$(opened 4)" $level
	done
	with_pmu operf -e cycles:p -e instructions:pp true
	assert_equal "$(opened 2,4)" '0 1,0x1 2'
	with_pmu operf -e cycles,instructions true
	assert_equal "$(opened 2,4)" '0 3,0x1 2'
	refuses 'at the precision :pp' with_pmu PMU_PRECISE=1 operf -e cycles:pp true
	with_pmu PMU_HOST_ONLY=1 PMU_PRECISE=1 operf -e cycles:P true
	assert_equal "$(opened 4,5)" '1 1'
	# Precision would hide the guests.
	echo 1 >"$PMU_ROOT/sys/module/kvm_intel/refcnt"
	with_pmu operf true
	assert_equal "$(opened 4,5)" '0 0'
	with_pmu operf -e cycles:H true
	assert_equal "$(opened 4,5)" '3 1'
}

@test "perf's modifiers go with OProfile's fields, and others are refused" {
	with_pmu opcontrol --event=cycles:upp --event=instructions:k --event=LLC_MISSES:6000:0x41:0:1:P
	assert_equal "$(sed -n 's/^CHOSEN_EVENTS_[0-9]*=//p' ~/.oprofile/daemonrc | xargs)" \
		'cycles::0:0:1:pp instructions:2000003:0:1:0 LLC_MISSES:6000:0x41:0:1:P'
	refuses 'unknown modifier' operf -e cycles:x true
	refuses 'unknown modifier' operf -e cycles:100000:0:1:1:uz true
	refuses 'unit mask or modifier z' ocount -e faults:z true
	refuses 'most precise level' operf -e cycles:pppp true
	refuses contradict operf -e cycles:100000:0:0:1:k true
	refuses 'only a hardware counter' operf -e faults:G true
	refuses 'only samples have a precision' ocount -e cycles:pp true
	assert_matches "$(ocount -b -e faults:u true)" '^PAGE_FAULTS:u,[1-9]'
}

@test "a sample of user mode that lands in the kernel keeps its user stack, and no kernel address" {
	work=(dd if=/dev/zero of=/dev/null bs=1M count=4000 status=none)
	with_pmu PMU_SKID=1 operf -e cycles:u --frequency=4000 "${work[@]}"
	assert_at_least "$(share_of '__libc_start_main.*;read$')" 80
	assert_equal "$(share_of '_\[k\]')" 0.00
	with_pmu PMU_SKID=1 operf --source=perf -e cycles:u --frequency=4000 --no-callgraph "${work[@]}"
	assert_at_least "$(share_of '^dd;read$')" 80
	assert_equal "$(share_of '_\[k\]')" 0.00
}

@test "a precise address is the leaf in its own function, and never gets another's callers" {
	address=$(nm split | awk '$3 == "half" { print "0x" $1 }')
	with_pmu PMU_EXACT=$((address + 1)) operf --source=perf ./split 300
	assert_at_least "$(share_of '^split;_start;.*;main;work(;|$)')" 95
	assert_near "$(share_of ';work;fifth(;|$)')" 20 8
	assert_equal "$(opreport -d -n -i half | awk '/^ / { print $1 }')" "$(printf %08x $((address + 1)))"
	with_pmu PMU_EXACT=$((address + 1)) operf --source=perf --no-callgraph ./split 100
	assert_at_least "$(share_of '^split;half$')" 80
}

@test "a guest's samples are in [guest], under the thread that ran it" {
	with_pmu PMU_GUEST=1 operf --source=perf ./split 300
	assert_near "$(share_of '^split;_start;.*;main;work;.*;\[guest\]$')" 50 5
	assert_matches "$(report -l)" '^[0-9]+ [0-9.]+ \[guest\] \[guest\]$'
	assert_lacks "$(<warnings)" 'no name'
	assert_equal "$(opreport --format=json | jq -r '.functions[] | select(.name == "[guest]").kind')" guest
	for format in xml html pprof callgrind; do
		opreport --format=$format -l -o "as.$format"
	done
	oparchive -o archive
	assert_equal "$(report -l archive:archive)" "$(report -l)"
	with_pmu PMU_GUEST=1 operf --source=perf --no-callgraph -e cycles:u ./split 100
	assert_near "$(share_of '^split;\[guest\]$')" 50 5
}

@test "a change of rate survives a limit that the kernel has lowered" {
	need_bpf
	with_pmu PMU_MAX_RATE=10 operf --source=bpf --max-overhead=0.001 --commit-interval=1s sh -c \
		'until [ "$(opreport --stats 2>&1 | sed -n "s/^rate_changes //p")" -gt 0 ]; do
			./split 100
		done 2>/dev/null' >/dev/null
	assert_at_least "$(stat_of rate_changes)" 1
}

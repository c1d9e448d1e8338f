# SPDX-License-Identifier: GPL-2.0-or-later
# Checks of blocked time, for either source. Each takes operf's options, and needs ./waits.

# total_of [OPREPORT_ARGUMENT...]
total_of() {
	opreport --format=folded "$@" | awk '{ n += $NF } END { print n + 0 }'
}

# The program's own timing is the truth, since a busy machine oversleeps. Work that an emulator is
# held up in goes unsampled, so a guest asks for less of it.
# check_sleeps WORK_MICROSECONDS [OPTION...]
check_sleeps() {
	local wall short long

	operf --off-cpu "${@:2}" ./waits sleep 25 "$1" >took
	read -r wall short long <took
	assert_near "$(share_of '^waits;_start;.*;main;nap_long;nap;.*;\[sleep\]$' event:OFF_CPU --focus=nap_)" \
		$((100 * long / (short + long))) 3
	assert_near "$(share_of ';nap_short;' event:OFF_CPU --focus=nap_)" $((100 * short / (short + long))) 3
	assert_near $((100 * $(total_of --wall --focus='^main$') / wall)) 100 5
}

# blocked_in SECOND [OPREPORT_ARGUMENT...]: the microseconds blocked in that second since 1970.
blocked_in() {
	total_of event:OFF_CPU "since:@$1" "until:@$(($1 + 1))" "${@:2}"
}

# check_long_wait [OPTION...]
check_long_wait() {
	local second

	operf --off-cpu "$@" sh -c 'date +%s >began; exec sleep 3.5'
	# However late the sleep began, it covers the second before the one in which it ended.
	second=$(($(date +%s) - 1))
	while [ "$(blocked_in $second comm:sleep --focus=nanosleep)" = 0 ] && [ $second -gt "$(<began)" ]; do
		second=$((second - 1))
	done
	second=$((second - 1))
	assert_near "$(blocked_in $second comm:sleep)" 1000000 20000
	assert_between "$(total_of event:OFF_CPU comm:sleep --focus=nanosleep)" 3400000 \
		$((($(date +%s) + 1 - $(<began)) * 1000000))
}

# The program times main() alone, so loading and leaving are no part of the sum. ROUNDS must last
# for a thousand samples: two threads share the CPU, and each sample falls to one by chance.
# If something else takes the CPU, some waits are long. On the perf source most of those get no
# stack, and must then count as truncated. Every other wait must be under its callers. While a host
# stalls its guest's CPU, the program neither waits nor runs, so that time is no part of the sum.
# [STALL_EVERY=N] check_rapid_switches ROUNDS [OPTION...]
check_rapid_switches() {
	local wall quick slow long_quick long_slow stalled callers='^main$'

	operf --off-cpu "${@:2}" taskset -c 0 ./waits pipe "$1" "${STALL_EVERY-0}" >took
	read -r wall quick slow long_quick long_slow stalled <took
	if opreport --stats | grep -qx 'source perf'; then
		callers+='|^\[truncated\]$'
		quick=$((quick - long_quick)) slow=$((slow - long_slow))
		assert_at_least $((100 * $(total_of --wall comm:waits --focus='^main$') / (wall - long_quick - long_slow))) 85
	fi
	assert_near $((100 * $(total_of --wall comm:waits --focus="$callers") / (wall - stalled))) 100 15
	assert_at_least "$(share_of ';ask_slow;' event:OFF_CPU --focus=ask_)" $((100 * slow / (quick + slow) - 12))
}

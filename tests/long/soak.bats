# SPDX-License-Identifier: GPL-2.0-or-later

load ../cli/helpers
load copies

# Prints the daemon's memory in KB, not counting its rings, and the number of its descriptors.
usage() {
	echo "$(awk '/^[0-9a-f]+-/ { ring = /perf_event|bpf-map/ } /^Rss:/ && !ring { kb += $2 } END { print kb }' \
		"/proc/$1/smaps") $(find "/proc/$1/fd" -mindepth 1 | wc -l)"
}

# peak COLUMN FIRST_LINE LAST_LINE
peak() {
	sed -n "$2,$3p" readings | cut -d' ' -f"$1" | sort -n | tail -n 1
}

@test "memory and descriptors stay flat over 200,000 processes from 5,000 binaries" {
	local seconds=${OPROF_SOAK_SECONDS:-900}

	echo 'int main(void) { for (volatile int i = 0; i < 500000; i++); }' >tiny.c
	gcc -O2 "$MODEL_ID" -o tiny tiny.c
	make_copies tiny 5000
	use_session --segment-time=5s --commit-interval=1s --max-size=100M --start
	# shellcheck disable=SC2016
	background sh -c 'while :; do for program in bin/*; do "$program"; done; echo >>rounds; done'
	for ((i = 0; i < seconds / 3; i++)); do
		sleep 3
		usage "$(<session/lock)" >>readings
	done
	kill $!
	opcontrol --shutdown
	echo "# $(($(wc -l <rounds) * 5000)) processes; peaks in KB: $(peak 1 1 $((i / 2))), then" \
		"$(peak 1 $((i / 2)) $i); descriptors: $(peak 2 1 $((i / 2))), then $(peak 2 $((i / 2)) $i)" >&3
	assert_at_least $(($(wc -l <rounds) * 5000)) $((seconds * 200000 / 900))
	assert_between "$(peak 1 1 $i)" 1 62500
	assert_between "$(peak 1 $((i / 2)) $i)" 1 $(($(peak 1 1 $((i / 2))) * 5 / 4))
	assert_between "$(peak 2 $((i / 2)) $i)" 1 $(($(peak 2 1 $((i / 2))) * 5 / 4))
	assert_none_lost --session-dir=session
	assert_at_least "$(share_of '^[^;]*;[^[]' --session-dir=session)" 99
}

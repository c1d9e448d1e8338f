#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The kernel's own code: its names over time, what it hides, and its instructions.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load work

teardown() {
	sysctl -q kernel.kptr_restrict=0 kernel.perf_event_max_sample_rate=100000
	guest_teardown
}

margin_sum() {
	awk '/^ *[0-9]+ +[0-9.e-]+ :/ { n += $1 } END { print n + 0 }'
}

# hottest IMAGE: its hottest function's samples and name.
hottest() {
	opreport -ln "image:$1" | awk 'NR == 1 { print $1, $NF }'
}

# bats test_tags=long:6_1
@test "the kernel and a module are annotated from memory, and from an archive after a reload" {
	use_source module
	opcontrol --frequency=500 --start
	# Reading one of its sysctls is time in the module.
	"$OPROF_BUILD/programs/reads" "$SYSCTL/nr_interrupts" 2000
	opcontrol --shutdown
	for image in vmlinux oprofile; do
		read -r count name < <(hottest $image)
		opannotate -a -i "$name" "image:$image" >"$image.text"
		assert_equal "$(margin_sum <"$image.text")" "$count"
		assert_contains "$(<"$image.text")" /proc/kcore
		assert_equal "$(opannotate -a --objdump-params=-w -i "$name" "image:$image" | margin_sum)" "$count"
	done
	assert_matches "$(opannotate -a -t 1 image:vmlinux)" '(call|bl)\s+[0-9a-f]{16} <[a-z_]+>'
	# Any warning on the profile's health comes before the error.
	run -1 opannotate -s image:vmlinux
	assert_matches "${lines[-1]}" 'vmlinux.*; '
	oparchive -o archive
	cat /proc/sys/kernel/random/uuid >another_boot
	run -1 unshare -m sh -c 'mount --bind another_boot /proc/sys/kernel/random/boot_id &&
		opannotate -a image:vmlinux'
	assert_contains "${lines[-1]}" 'vmlinux was sampled on another machine, or before the last boot; '
	rmmod oprofile
	modprobe dummy
	modprobe oprofile
	run -1 opannotate -a image:oprofile
	assert_contains "${lines[-1]}" 'oprofile has been loaded again since it was sampled; '
	assert_equal "$(opannotate -a -i "$name" archive:archive image:oprofile | grep -P ':\t')" \
		"$(grep -P ':\t' oprofile.text)"
	rmmod dummy
}

check_passing_code() {
	opcontrol --frequency=250 --start
	"$OPROF_BUILD/programs/bpf_spin" early 500
	"$OPROF_BUILD/programs/bpf_spin" late 500
	finish
	for name in early late; do
		assert_at_least "$(count_in folded "^$name;_start;.*;bpf_prog_[0-9a-f]+_${name}_\[k\]")" 30
		assert_equal "$(count_in folded "^$name;.*;bpf_prog_[0-9a-f]+_")" "$(count_in folded ";bpf_prog_[0-9a-f]+_${name}_")"
	done
}

# bats test_tags=long:6_12
@test "module: BPF programs have the names that they had when sampled" {
	use_source module
	check_passing_code
}

# bats test_tags=long:6_1
@test "bpf: BPF programs have the names that they had when sampled" {
	use_source bpf
	check_passing_code
}

# bats test_tags=long:6_1, long:6_12
@test "perf: BPF programs have the names that they had when sampled" {
	use_source perf
	check_passing_code
}

check_hidden_addresses() {
	for level in 1 2; do
		sysctl -q kernel.kptr_restrict=$level
		operf --frequency=250 "$WORK" calls 600
		run --separate-stderr -0 opreport --format=folded
		assert_matches "$output" '^calls;_start;.*;getppid;[^;]+_\[k\](;.*)? [0-9]+$'
		assert_equal "$(grep -c hidden <<<"$stderr")" $((level - 1))
	done
	assert_equal "$(grep -o '[^;]*_\[k\]' <<<"$output" | sort -u | wc -l)" 1
}

# bats test_tags=long:6_1, long:6_12
@test "bpf: hidden kernel addresses fall in one bucket with one warning, and user stacks stay" {
	use_source bpf
	check_hidden_addresses
}

# bats test_tags=long:6_12
@test "perf: hidden kernel addresses fall in one bucket with one warning, and user stacks stay" {
	use_source perf
	check_hidden_addresses
}

check_rate_limit() {
	sysctl -q kernel.perf_event_max_sample_rate=250
	run --separate-stderr -0 operf --frequency=1000 "$WORK" shares 300
	assert_contains "$stderr" perf_event_max_sample_rate
	sysctl -q kernel.perf_event_max_sample_rate=100000
	operf --frequency=2000 sh -c "sysctl -q kernel.perf_event_max_sample_rate=100; $WORK shares 500"
	assert_at_least "$(stat_of throttled)" 1
	assert_contains "$(opreport 2>&1)" throttled
}

# bats test_tags=long:6_12
@test "bpf: a limit on the rate is a clear clamp before a run, and is reported during one" {
	use_source bpf
	check_rate_limit
}

# bats test_tags=long:6_1
@test "perf: a limit on the rate is a clear clamp before a run, and is reported during one" {
	use_source perf
	check_rate_limit
}

# bats test_tags=long:6_12
@test "a program on an overlay that is gone has its names" {
	mkdir lower upper scratch merged
	cp "$WORK" lower/program
	# The daemon can open the file only while the program lives, so the program waits for it.
	# shellcheck disable=SC2016
	background operf --frequency=250 unshare -m sh -c 'modprobe overlay
		mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=scratch none merged
		echo $$ >pid
		WORK_STOP=1 exec merged/program shares 600'
	wait_for test -s pid
	wait_for is_stopped "$(<pid)"
	opcontrol --session-dir="$PWD/oprofile_data" --dump
	kill -CONT "$(<pid)"
	wait $!
	rm -r lower
	assert_at_least "$(share_of '^shares;_start;.*;main;repeat;shares;' comm:shares)" 85
}

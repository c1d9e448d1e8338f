#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The unwinder in the arm64 guest, sampled by cycles, on programs that sign their return addresses.

load arm64

@test "Debian's programs have complete stacks on each source" {
	for source in module bpf perf; do
		OPROF_SOURCE=$source passes_in arm64 --root small -- tests/matrix/arm64/programs.bats
	done
}

@test "the hard cases, on the driver" {
	passes_in arm64 -- tests/cli/{stacks,frames,images}.bats
}

@test "signals, the vDSO, large frames and Go, on the other sources, kernels and pages" {
	for run in bpf:16k perf:6.1; do
		OPROF_SOURCE=${run%:*} passes_in arm64 --kernel "${run#*:}" -- \
			-f '^(signal|the vDSO|a large frame|Go)' tests/cli/stacks.bats
	done
}

@test "the single-stepping judge finds no false frame" {
	passes_in arm64 -- tests/cli/judge.bats
}

@test "nor does it in code that clang has compiled" {
	clang --target=aarch64-linux-gnu --sysroot="$(arm64_dir large)" -O2 -g -D_GNU_SOURCE \
		-mbranch-protection=standard -c "$TOP/tests/programs/stacks/tour.c"
	"$(arm64_dir tools)/bin/aarch64-linux-gnu-gcc" -pthread -o tour tour.o
	# shellcheck disable=SC2016
	in_guest arm64 --write . -- sh -c '"$OPROF_BUILD/tests/judge/step" 1000000 ./tour >verdict'
	assert_at_least "$(sed -n 's/^stops //p' verdict)" 50000
	assert_equal "$(grep -E '^(early|wrong) ' verdict | xargs)" 'early 0 wrong 0'
}

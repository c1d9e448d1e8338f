# SPDX-License-Identifier: GPL-2.0-or-later
# Sampling and counting by the emulated cycle counter.

load arm64

@test "cycles on Linux 6.1" {
	passes_in arm64 --kernel 6.1 -- tests/guest/arm64-counters.bats
}

@test "cycles on Linux 6.12" {
	passes_in arm64 --kernel 6.12 -- tests/guest/arm64-counters.bats
}

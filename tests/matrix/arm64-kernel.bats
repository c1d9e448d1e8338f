# SPDX-License-Identifier: GPL-2.0-or-later
# The driver, the sources, kernel stacks, probes and blocked time in the arm64 guest.

load arm64

@test "Linux 6.12: each source, with probes and blocked time" {
	passes_in arm64 -- tests/guest/{interface,arm64-kernel,sources,probes,kernel,go}.bats
}

@test "Linux 6.1: the driver's interface, and each source" {
	# arm64-short comes last, since its cycles make the kernel lower its limit on the rate.
	passes_in arm64 --kernel 6.1 -- tests/guest/{interface,arm64-kernel,arm64-short}.bats
}

@test "pages of 16 KB" {
	passes_in arm64 --kernel 16k -- -f 'shares|samples hold|sleeps' tests/guest/{interface,sources,probes}.bats
}

@test "pages of 64 KB" {
	passes_in arm64 --kernel 64k -- -f 'shares|samples hold|sleeps' tests/guest/{interface,sources,probes}.bats
}

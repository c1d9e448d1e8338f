# SPDX-License-Identifier: GPL-2.0-or-later
# The kernels that CI does not boot.
# bats file_tags=x86

load guest

@test "the driver builds and passes on Debian unstable's kernel" {
	passes_in x86 --kernel newest -- tests/guest/interface.bats
	passes_in x86 --kernel newest -- -f '^(module|the |sysctls)' tests/guest/{sources,kernel,probes,go}.bats
}

@test "the driver refuses to build for a real-time kernel" {
	cp -r "$TOP/module" .
	run -2 make -C "$("$TOP/scripts/guest/kernel" rt)/build" M="$PWD/module" hooks.o
	assert_contains "$output" 'does not support PREEMPT_RT kernels'
}

@test "the other sources work on a real-time kernel, and the driver's absence is explained" {
	run -1 in_guest x86 --kernel rt -- opcontrol --source=module --start
	assert_matches "$output" 'does not support PREEMPT_RT.*--source=bpf'
	passes_in x86 --kernel rt -- -f '^(bpf|perf): (shares|with the daemon stopped|calls are counted)' \
		tests/guest/{sources,probes}.bats
}

@test "a kernel that wants signed modules gets an error that says how to sign" {
	run -1 in_guest x86 -- sh -c 'echo 1 >/sys/module/module/parameters/sig_enforce && opcontrol --init'
	assert_matches "$output" "only signed modules.*'Secure Boot'"
}

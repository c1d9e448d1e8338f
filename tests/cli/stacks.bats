#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Stacks that are hard to unwind: each is complete, or marked, and never wrong.

load helpers
load abis
load stacks
load go

@test "every linker and layout gives the same stack and lines" {
	for flags in -fuse-ld={bfd,lld,mold}' '-Wl,-z,{separate-code,noseparate-code,max-page-size=0x200000}; do
		# shellcheck disable=SC2086
		compile stacks/chain $flags
		record ./chain
		assert_all ';spin$' "$MAIN;one;two;three;four;spin$"
		assert_matches "$(opreport -lg)" " spin\.h:2[3-5] .* spin$"
	done
}

@test "PIE or not, static or not, of either ABI, and without the table's header or frame tables" {
	for flags in -pie -no-pie -static -static-pie -Wl,--no-eh-frame-hdr \
		"${ABIS[1]}"{,' -static',' -fno-omit-frame-pointer'} -fno-asynchronous-unwind-tables; do
		# shellcheck disable=SC2086
		compile stacks/chain $flags
		record ./chain
		assert_all ';spin$' "$MAIN;one;two;three;four;spin$"
	done
}

@test "musl's frames, which have no rules, are followed or marked" {
	for flags in -pie -static; do
		CC=musl-gcc compile stacks/chain $flags
		record ./chain
		assert_all ';spin$' "^chain;(\[truncated\]|$MUSL_START);([^;]*;){0,3}main;one;two;three;four;spin$"
	done
}

@test "signal handlers lead back to the very instruction that was interrupted" {
	for abi in "${ABIS[@]}"; do
		compile stacks/signals "$abi"
		for mode in plain info; do
			record ./signals $mode
			assert_all ';spin$' "$MAIN;work;[^;]+;handler;spin$"
		done
		record ./signals nested
		assert_all ';spin$' "$MAIN;work;[^;]+;handler;.*;inner_handler;spin$"
		record ./signals altstack
		assert_all ';spin$' "($MAIN|^signals;\[truncated\]$LINKED_MAIN);work;[^;]+;handler;spin$"
	done
}

@test "the vDSO of either ABI has its callers" {
	for abi in "${ABIS[@]}"; do
		compile stacks/shapes "$abi"
		record ./shapes read_clock "$(time_for 240)"
		assert_matches "$(opreport)" '\[vdso(32)?\]'
		assert_all ';[^;]*clock_gettime[^;]*$' "$MAIN;read_clock;"
		assert_between "$(share_of truncated)" 0 1.5
	done
}

@test "a PLT stub has its name and its caller" {
	compile stacks/stub -DLIBRARY -shared -fPIC -o libempty.so
	for flags in -Wl,-z,lazy -Wl,-z,now "$LANDING_PADS $GUARDED_PLT" "${ABIS[0]}"; do
		# shellcheck disable=SC2086
		compile stacks/stub $flags -L. -lempty -Wl,-rpath,"$PWD"
		record ./stub
		assert_all ';empty(@plt)?$' "$MAIN;caller;empty(@plt)?$"
		assert_lacks "$(<folded)" ';caller;stub+0x'
	done
	# Which instructions the timer can land on is up to the processor, so the name is asked for.
	address=$(objdump -d stub | sed -n 's/^0*\(.*\) <empty@plt>:/\1/p')
	assert_contains "$("$OPROF_BUILD/tests/tools/symbolize" stub <<<"0x$address")" empty@plt
}

@test "recursion has its exact depth up to the cap, and a mark beyond" {
	compile stacks/shapes
	record ./shapes recurse 100 1000
	assert_all ';spin$' "$MAIN;recurse;(descend;){100}((descend;){100}){0,9}spin$"
	assert_equal "$(stacks_of ';spin$' | awk -F ';descend' '{ print NF - 1 }' | sort -n | xargs)" '100 1000'
	assert_between "$(opreport --children --focus='^main$' | awk '$NF == "descend" { print $2 }')" 80 100
	record ./shapes recurse 20000
	assert_all ';spin$' '^shapes;\[truncated\];(descend;)+spin$'
	assert_at_least "$(stat_of truncated_depth)" $((${FREQUENCY:-4000} / 80))
}

@test "a large frame is crossed or marked, and never borrows another's callers" {
	compile stacks/shapes
	for touched in 0 1; do
		record ./shapes two_callers 4 $touched "$(time_for 240)"
		assert_all ';spin$' "$MAIN;two_callers;(left;hold_array;spin_left|right;hold_array;spin_right);spin$"
		for kilobytes in 60 1024; do
			record ./shapes two_callers $kilobytes $touched "$(time_for 240)"
			assert_all ';spin_left;' '^shapes;(\[truncated\]|.*;left);hold_array;spin_left;'
			assert_all ';spin_right;' '^shapes;(\[truncated\]|.*;right);hold_array;spin_right;'
		done
	done
}

@test "realigned frames are complete at every instruction, and a wrong rule is a marked break" {
	for abi in "${ABIS[@]}"; do
		compile stacks/shapes "$abi"
		record ./shapes realign "$(time_for 400)"
		assert_all ';aligned$' "$MAIN;realign;aligned$"
		record ./shapes wrong_rule
		assert_all ';misdescribed$' "^shapes;(\[truncated\]|.*;wrong_rule);misdescribed$"
	done
}

@test "OpenSSL's assembly is unwound" {
	record openssl speed -seconds 1 rsa2048 >/dev/null
	assert_at_least "$(share_of '^openssl;openssl\+0x[^;]+;(__libc_start_main|libc)' 'lib-image:*libcrypto*')" 97
}

@test "coroutines end at their entry, on stacks full of stale addresses" {
	compile stacks/shapes
	record ./shapes switch_coroutines "$(time_for 1200)"
	assert_all ';spin$' '^shapes;[^;[]+;(light|heavy);spin$'
	assert_near "$(share_of ';heavy;' --focus='^spin$')" 75 7
	assert_equal "$(stat_of lost_overflow) $(stat_of lost_backlog)" '0 0'
}

@test "Go reaches its callers from Go, the runtime and C, stripped too" {
	# Where Go clears the frame pointer, the perf source reads the goroutine after the sample.
	[ "$HOSTTYPE ${OPROF_SOURCE-}" = 'aarch64 perf' ] && most=10 || most=3
	for flags in '' '-s -w'; do
		go_build mixed -ldflags="$flags"
		record ./mixed "$(time_for 800)"
		assert_all ';main\.leaf$' '^mixed;runtime.goexit[^;]*;runtime.main;main.main;main.inGo;main.leaf$'
		assert_at_least "$(share_of ';main.main;main.inC;.*;runtime.asmcgocall[^;]*;(spin_in_c|mixed\+0x[0-9a-f]+)$' --focus=main.main)" 20
		assert_at_least "$(share_of ';main.inRuntime;runtime\.' --focus=main.main)" 10
		assert_between "$(share_of truncated)" 0 "$most"
	done
}

# bats test_tags=arm64
@test "Go's assembly has its callers, though it moves the stack pointer" {
	go_build detours
	record ./detours "$(time_for 1000)"
	assert_all 'callCgoSigaction[^;]*;x_cgo_sigaction' ';(\[truncated\]|runtime\.sigaction[^;]*);runtime.callCgoSigaction[^;]*;x_cgo_sigaction'
	assert_at_least "$(share_of ';main.main;main.ignore;' --focus=x_cgo_sigaction)" 80
	assert_at_least "$(share_of ';main.main;main.stopWorld;' --focus=TheWorldWithSema)" 90
}

# bats test_tags=x86
@test "a 32-bit system call is unwound, and the word size changes at an exec" {
	need_root
	compile stacks/shapes -m32 -o narrow
	compile stacks/shapes -o wide
	record ./narrow call_kernel ./wide call_kernel
	assert_at_least "$(share_of '^narrow;_start;.*;main;call_kernel;getppid;__kernel_vsyscall;.*_\[k\]$' --focus=call_kernel)" 10
	assert_at_least "$(share_of '^wide;_start;.*;main;call_kernel;getppid;.*_\[k\]$' --focus=call_kernel)" 10
	assert_between "$(share_of truncated)" 0 1.5
}

# bats test_tags=native
@test "a kernel stack that stops short of the kernel's entry is marked, and never joined on" {
	need_root
	record sh "$TOP/tests/workloads/pipelines.sh"
	entries=$(awk '/ __entry_text_start$/, / __entry_text_end$/ { print $3 }' /proc/kallsyms | paste -sd '|')
	outermost=$(grep -v '\[truncated\]' folded | grep -oP '^.*?;\K[^;]*(?=_\[k\])' | sort -u)
	assert_contains "$outermost" entry_SYSCALL_64
	assert_equal "$(grep -vxE "$entries|ret_from_fork.*|asm_fred_entry.*" <<<"$outermost")" ''
	assert_between "$(share_of truncated)" 0 2
}

@test "a function that does not recurse never calls itself" {
	compile stacks/shapes
	record ./shapes spin_and_copy
	assert_all spin_and_copy "$MAIN;spin_and_copy(;|$)"
	assert_lacks "$(<folded)" 'spin_and_copy;spin_and_copy'
}

# SPDX-License-Identifier: GPL-2.0-or-later
# What the tests of stacks ask of the compiler on this machine.
# shellcheck disable=SC2034

if [ "$HOSTTYPE" = aarch64 ]; then
	ABIS=(-mbranch-protection={standard,none})
	LANDING_PADS=-mbranch-protection=standard
	# glibc cannot run stubs that authenticate their targets, so only machines.bats has those.
	GUARDED_PLT=''
	NO_RED_ZONE=''
	# A frame pointer does not show where its frame ends, so the caller needs one too.
	FRAME_POINTERS=-fno-omit-frame-pointer
	# musl's start-up code clears the link register, and jumps to the function that calls main().
	MUSL_START='libc_start_main_stage2|libc\.so\+0x[0-9a-f]+'
	# The caller of an interrupted leaf is in the link register, and needs no stack.
	LINKED_MAIN=';main'
else
	ABIS=(-m64 -m32)
	LANDING_PADS=-fcf-protection
	GUARDED_PLT=-Wl,-z,ibtplt
	NO_RED_ZONE=-mno-red-zone
	FRAME_POINTERS=-fomit-frame-pointer
	MUSL_START='_start[^;]*'
	LINKED_MAIN=''
fi

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The constants of the architecture that this is built for: registers, sizes and ELF machines.
 * Each architecture's folder has a machine.h that defines the same names.
 */
#ifndef OP_ARCH_NATIVE_H
#define OP_ARCH_NATIVE_H

#if defined(__x86_64__)
#include "libop/arch/x86/machine.h"
#elif defined(__aarch64__)
#include "libop/arch/arm64/machine.h"
#else
#error "this architecture needs a folder in libop/arch"
#endif

/* A thread's user registers, as a source hands them to the unwinder. */
struct op_regs {
	uint64_t r[OP_REG_COUNT];
	uint8_t word_size; /* 4 or 8; 0 for a kernel thread, which has no user registers */
};

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_TESTS_BENCH_ARCH_CONTEXT_H
#define OP_TESTS_BENCH_ARCH_CONTEXT_H

#include <ucontext.h>

#include "libop/arch/native.h"

/* The register with the number @reg of enum op_reg, as getcontext() saved it. */
static inline uint64_t saved_register(const mcontext_t *context, int reg)
{
#ifdef __x86_64__
	static const int gregs_of[OP_REG_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI,
						    REG_RDI, REG_RBP, REG_RSP, REG_R8,	REG_R9,
						    REG_R10, REG_R11, REG_R12, REG_R13, REG_R14,
						    REG_R15, REG_RIP };

	return (uint64_t)context->gregs[gregs_of[reg]];
#else
	if (reg < OP_REG_SP)
		return context->regs[reg];
	return reg == OP_REG_SP ? context->sp : context->pc;
#endif
}

#endif

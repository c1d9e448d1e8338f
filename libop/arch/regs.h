/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread's user registers, as a source hands them to the unwinder. */
#ifndef OP_ARCH_REGS_H
#define OP_ARCH_REGS_H

#include <stdint.h>

#if defined(__x86_64__)
/* In the order of the 64-bit DWARF numbers, whatever the process's word size. */
enum op_reg {
	OP_REG_AX,
	OP_REG_DX,
	OP_REG_CX,
	OP_REG_BX,
	OP_REG_SI,
	OP_REG_DI,
	OP_REG_BP,
	OP_REG_SP,
	OP_REG_R8,
	OP_REG_R9,
	OP_REG_R10,
	OP_REG_R11,
	OP_REG_R12,
	OP_REG_R13,
	OP_REG_R14,
	OP_REG_R15,
	OP_REG_IP,
	OP_REG_COUNT
};

#define OP_REG_FP OP_REG_BP
#define OP_REG_GOROUTINE OP_REG_R14
#define OP_REG_RESULT OP_REG_AX /* of a system call */

/* The registers that a function keeps for its caller, at either word size; OP_REG_FP is first. */
#define OP_PRESERVED_COUNT 8
#define OP_PRESERVED_REGS                                      \
	{                                                      \
		OP_REG_BP,  OP_REG_BX,	OP_REG_SI,  OP_REG_DI, \
		OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15 \
	}

/* For perf_event_attr.sample_regs_user, and the order in which those registers arrive. */
#define OP_PERF_REGS_MASK 0xff01ffULL
#define OP_PERF_REGS_ORDER                                                       \
	{ OP_REG_AX,  OP_REG_BX,  OP_REG_CX,  OP_REG_DX,  OP_REG_SI, OP_REG_DI,  \
	  OP_REG_BP,  OP_REG_SP,  OP_REG_IP,  OP_REG_R8,  OP_REG_R9, OP_REG_R10, \
	  OP_REG_R11, OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15 }
#else
#error "describe this architecture's registers here"
#endif

struct op_regs {
	uint64_t r[OP_REG_COUNT];
	uint8_t word_size; /* 4 or 8; 0 if the task has no user side */
};

#endif

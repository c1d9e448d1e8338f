/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers that an A64 instruction gives a new value, for those who follow values. */
#ifndef OP_ARCH_ARM64_WRITES_H
#define OP_ARCH_ARM64_WRITES_H

#include "libop/arch/arm64/decode.h"

/* It leaves out a base register's writeback, and what a call does. */
static inline bool op_a64_writes(const struct op_a64_insn *insn, unsigned int reg)
{
	bool has_result = insn->kind >= OP_A64_ADD && insn->kind <= OP_A64_LOAD;

	return insn->clobbers >> reg & 1 || (has_result && insn->rd == reg) ||
	       (insn->kind == OP_A64_LOAD && insn->is_pair && insn->rm == reg);
}

#endif

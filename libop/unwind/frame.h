/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The registers that nearly every rule needs, and the step by a plain rule. */
#ifndef OP_UNWIND_FRAME_H
#define OP_UNWIND_FRAME_H

#include "libop/arch/rule.h"
#include "libop/unwind/memory.h"

/* A frame that seems larger was computed from a register that held no frame address. */
#define OP_FRAME_MAX (1U << 30)

struct op_frame_regs {
	uint64_t ip, sp, fp;
	/* The link register of an interrupted frame, as it may be signed; 0 if there is none. */
	uint64_t lr;
	bool interrupted;
	bool is_sp_loose; /* it was found by the frame pointer of code that may have moved it */
};

/* Turns @f into its caller. */
static inline __attribute__((always_inline)) enum op_stack_end
op_step_plainly(const struct op_memory *memory, const struct op_rule *rule, struct op_frame_regs *f,
		unsigned int word)
{
	uint64_t cfa = (rule->base == OP_REG_SP ? f->sp : f->fp) + rule->offset;
	uint64_t fp_slot = cfa - rule->saved[0] * word;

	if (cfa - f->sp - word > OP_FRAME_MAX)
		return OP_END_BAD_RULE;
	if (!op_memory_read(memory, cfa - word, word, &f->ip))
		return OP_END_COPY;
	/* A slot below the stack pointer has been popped, so the register has the value. */
	if (rule->saved[0] && fp_slot >= f->sp && !op_memory_read(memory, fp_slot, word, &f->fp))
		return OP_END_COPY;
	f->sp = cfa;
	f->interrupted = rule->flags & OP_RULE_INTERRUPTS;
	f->is_sp_loose = false;
	return OP_END_NOT_YET;
}

#endif

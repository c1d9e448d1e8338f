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
	bool is_sp_loose; /* it may be higher, as when it was found by a frame pointer */
};

/* Turns @f into its caller. */
static inline __attribute__((always_inline)) enum op_stack_end
op_step_plainly(const struct op_memory *memory, const struct op_rule *rule, struct op_frame_regs *f,
		unsigned int word)
{
	uint64_t cfa = (rule->base == OP_REG_SP ? f->sp : f->fp) + rule->offset;
	uint64_t fp_slot = cfa - rule->saved[0] * word;
	uint64_t ip_slot = cfa - op_rule_return_slot(rule) * word;
	bool is_in_link = OP_HAS_LINK_REGISTER && (ip_slot == cfa || ip_slot < f->sp);

	if (is_in_link ? !f->lr || cfa - f->sp > OP_FRAME_MAX : ip_slot - f->sp > OP_FRAME_MAX)
		return OP_END_BAD_RULE;
	if (is_in_link)
		f->ip = f->lr;
	else if (!op_memory_read(memory, ip_slot, word, &f->ip))
		return OP_END_COPY;
	/* A slot below the stack pointer has been popped, so the register has the value. */
	if (rule->saved[0] && fp_slot >= f->sp && !op_memory_read(memory, fp_slot, word, &f->fp))
		return OP_END_COPY;
	/* But Go keeps the frame pointer just there, which for a leaf is outside the copy. */
	if (OP_HAS_LINK_REGISTER && rule->saved[0] && fp_slot < f->sp && fp_slot == f->fp &&
	    !op_memory_read(memory, fp_slot, word, &f->fp))
		f->fp = cfa - word;
	f->ip = op_unsigned_address(f->ip);
	f->lr = 0;
	f->sp = cfa;
	f->interrupted = rule->flags & OP_RULE_INTERRUPTS;
	f->is_sp_loose = OP_HAS_LINK_REGISTER && rule->kind == OP_RULE_LOOSE;
	return OP_END_NOT_YET;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How to get from the frame at one address to its caller's. */
#ifndef OP_ARCH_RULE_H
#define OP_ARCH_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/arch/native.h"
#include "libop/profile/stack_end.h"

enum op_rule_kind {
	OP_RULE_END, /* the walk stops here, for the reason in @end */
	OP_RULE_PLAIN, /* the return address is the word below a register plus @offset */
	OP_RULE_PROGRAM, /* anything else; @offset is the program's place in the cache */
	OP_RULE_FRAME_POINTER, /* nothing is known about the code, so the link may be anything */
};

enum op_rule_flag {
	OP_RULE_INTERRUPTS = 1, /* the caller was stopped at an instruction, not in a call */
	OP_RULE_TRAMPOLINE = 2, /* the return address is this code's first instruction */
	OP_RULE_IMPOSSIBLE = 4, /* no call returns to this address */
	OP_RULE_NEW_THREAD = 8, /* just after clone(): outermost if that returned 0 */
	OP_RULE_LINKED =
		16, /* all such code that keeps the frame pointer also links a frame to it */
};

struct op_rule {
	int32_t offset;
	uint8_t kind, flags, end;
	uint8_t base; /* enum op_reg */
	/* For each of OP_PRESERVED_REGS: how many words below the CFA it is kept, or 0. */
	uint8_t saved[OP_PRESERVED_COUNT];
};

/* A step's @atom is a DW_OP_* code or one of these, each of which ends an expression. */
enum op_step_atom {
	OP_STEP_STOP = 0,
	OP_STEP_SET_CFA = 0x100,
	OP_STEP_SET, /* @reg is the result */
	OP_STEP_LOAD, /* @reg is kept at the result */
};

/* Registers appear only as DW_OP_bregx, constants as DW_OP_consts; jumps count steps. */
struct op_step {
	uint16_t atom;
	uint8_t reg; /* enum op_reg */
	int64_t number;
};

enum {
	OP_STEPS_MAX = 128
};

/* A rule as it is worked out, before it goes into the cache. */
struct op_rule_draft {
	struct op_rule rule;
	uint32_t n_steps;
	struct op_step steps[OP_STEPS_MAX];
};

static inline struct op_rule op_rule_end(enum op_stack_end end)
{
	return (struct op_rule){ .kind = OP_RULE_END, .end = end };
}

/* The last step stays free for OP_STEP_STOP. */
static inline bool op_draft_add(struct op_rule_draft *draft, uint16_t atom, uint8_t reg,
				int64_t number)
{
	if (draft->n_steps >= OP_STEPS_MAX - 1)
		return false;
	draft->steps[draft->n_steps++] = (struct op_step){ atom, reg, number };
	return true;
}

/* Notes that @reg is kept @below bytes under the CFA, if a plain rule can say so. */
static inline bool op_rule_save(struct op_rule *rule, enum op_reg reg, int64_t below,
				unsigned int word)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;

	if (below <= word || below % word || below / word > UINT8_MAX)
		return false;
	for (unsigned int i = 0; i < OP_PRESERVED_COUNT; i++) {
		if (preserved[i] == reg) {
			rule->saved[i] = below / word;
			return true;
		}
	}
	return false;
}

#endif

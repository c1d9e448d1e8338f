/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An unwind rule says how to get from the frame at one address to its caller's frame. The CFA
 * (canonical frame address) is, as in DWARF, the caller's stack pointer before the call.
 */
#ifndef OP_ARCH_RULE_H
#define OP_ARCH_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/arch/native.h"
#include "libop/profile/stack_end.h"

enum op_rule_kind {
	OP_RULE_END, /* the walk stops here, for the reason in @end */
	OP_RULE_PLAIN, /* the CFA is @base plus @offset; see op_rule_return_slot() */
	OP_RULE_LOOSE, /* the same, but the caller's stack pointer may be higher than that CFA */
	OP_RULE_PROGRAM, /* a list of steps; @offset is the index of the first in the rule cache */
	/*
	 * In these two, the fields may also make a plain rule. The first is for
	 * generated code that keeps a frame pointer, or may. The second is for code in a file whose
	 * instructions prove no rule, so that the stack must bear out one or the other.
	 */
	OP_RULE_FRAME_POINTER,
	OP_RULE_GUESS,
};

enum op_rule_flag {
	/* The caller was interrupted, as by a signal, so its address is not a return address. */
	OP_RULE_INTERRUPTS = 1,
	/* A return leads to the first instruction of this code, which no call precedes. */
	OP_RULE_TRAMPOLINE = 2,
	/*
	 * The address was taken for a return address, but no call may have pushed it. With
	 * OP_RULE_END that is certain. With another kind, the frame counts as a guess.
	 */
	OP_RULE_NO_CALL = 4,
	/* The code follows clone(), so the frame is the outermost one if that returned 0. */
	OP_RULE_NEW_THREAD = 8,
	/* The frame pointer chain is reliable: a function that saves the register also sets it. */
	OP_RULE_FP_CHAIN = 16,
	/* The instructions prove the rule. */
	OP_RULE_DERIVED = 32,
	/* The FDE leads to a context that is being resumed, as in longjmp(), and not to a caller. */
	OP_RULE_SWITCHES = 64,
	/* The code is generated, so it may be replaced. */
	OP_RULE_GENERATED = 128,
};

struct op_rule {
	int32_t offset;
	uint8_t kind; /* enum op_rule_kind */
	uint8_t flags; /* enum op_rule_flag */
	uint8_t end; /* enum op_stack_end */
	uint8_t base; /* enum op_reg */
	/* For each of OP_PRESERVED_REGS: how many words below the CFA it is saved, or 0. */
	op_slot_t saved[OP_PRESERVED_COUNT];
};

/* A step's @atom is a DW_OP_* code, or one of these, which consume an expression's result. */
enum op_step_atom {
	OP_STEP_STOP = 0,
	OP_STEP_SET_CFA = 0x100,
	OP_STEP_SET, /* the result is the caller's @reg */
	OP_STEP_LOAD, /* the result is the address of the caller's @reg */
};

/*
 * One operation of a DWARF expression, normalised: a register is always DW_OP_bregx, a constant is
 * always DW_OP_consts, and the distance of a jump is in steps instead of bytes.
 */
struct op_step {
	uint16_t atom;
	uint8_t reg; /* enum op_reg */
	int64_t number;
};

#define OP_STEPS_MAX 128

/* A rule with its steps, before it is stored in the cache. */
struct op_rule_draft {
	struct op_rule rule;
	/* Offsets in the image, or 0 if unknown: of the function, and of the target of the call. */
	uint64_t function, callee;
	uint32_t n_steps;
	struct op_step steps[OP_STEPS_MAX];
};

static inline struct op_rule op_rule_end(enum op_stack_end end)
{
	return (struct op_rule){ .kind = OP_RULE_END, .end = end };
}

/* How many words below the CFA the return address is, or 0 if it is in the link register. */
static inline unsigned int op_rule_return_slot(const struct op_rule *rule)
{
	return OP_HAS_LINK_REGISTER ? rule->saved[1] : 1;
}

/* Where there is a link register, the frame's record need not be at its top: the CFA is a bound. */
static inline struct op_rule op_rule_by_frame_pointer(unsigned int word)
{
	return (struct op_rule){ .kind = OP_RULE_PLAIN,
				 .base = OP_REG_FP,
				 .offset = 2 * (int)word,
				 .saved = { 2, OP_HAS_LINK_REGISTER } };
}

/* The rule at a function's entry. */
static inline struct op_rule op_rule_without_frame(unsigned int word)
{
	return (struct op_rule){ .kind = OP_RULE_PLAIN,
				 .base = OP_REG_SP,
				 .offset = OP_HAS_LINK_REGISTER ? 0 : (int)word };
}

static inline bool op_rule_is_without_frame(const struct op_rule *rule, unsigned int word)
{
	return rule->kind == OP_RULE_PLAIN && rule->base == OP_REG_SP &&
	       rule->offset == op_rule_without_frame(word).offset;
}

/* Whether a rule of OP_RULE_FRAME_POINTER or OP_RULE_GUESS has a plain one in its fields. */
static inline bool op_rule_has_plain(const struct op_rule *rule)
{
	return rule->offset || rule->base == OP_REG_SP;
}

static inline bool op_rule_is_no_caller(const struct op_rule *rule)
{
	return rule->flags & OP_RULE_NO_CALL && rule->kind == OP_RULE_END;
}

static inline void op_draft_init(struct op_rule_draft *draft)
{
	draft->rule = (struct op_rule){ 0 };
	draft->function = draft->callee = draft->n_steps = 0;
}

/* Appends a step, or returns false if there is no room. One is reserved for OP_STEP_STOP. */
static inline bool op_draft_add(struct op_rule_draft *draft, uint16_t atom, uint8_t reg,
				int64_t number)
{
	if (draft->n_steps >= OP_STEPS_MAX - 1)
		return false;
	draft->steps[draft->n_steps++] =
		(struct op_step){ .atom = atom, .reg = reg, .number = number };
	return true;
}

/* Records that @reg is saved @below bytes under the CFA. False if a plain rule cannot say so. */
static inline bool op_rule_save(struct op_rule *rule, enum op_reg reg, int64_t below,
				unsigned int word)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;

	if (below <= (OP_HAS_LINK_REGISTER ? 0 : word) || below % word ||
	    below / word > (op_slot_t)-1)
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Steps by the rules that may be wrong. A frame pointer that a function does not keep is usually
 * its caller's, and to follow it skips a frame. So the words of the frame are searched for signs
 * of that. They can only forbid a step: none of them becomes a frame.
 */
#ifndef OP_UNWIND_DOUBT_H
#define OP_UNWIND_DOUBT_H

#include "libop/unwind/frame.h"
#include "libop/unwind/rules.h"

struct op_doubt {
	struct op_rules *rules;
	const struct op_address_space *space;
	const struct op_memory *memory;
	unsigned int word;
	struct op_user_frame frame;
	struct op_cached_rule slot; /* a copy, because the checks may add to the cache */
};

/* Each turns @f into its caller, by OP_RULE_FRAME_POINTER and by OP_RULE_GUESS. */
enum op_stack_end op_step_generated(const struct op_doubt *d, struct op_frame_regs *f);
enum op_stack_end op_step_by_guess(const struct op_doubt *d, struct op_frame_regs *f);
/* The same by a plain rule that rests on the stack pointer, when that is loose. */
enum op_stack_end op_step_without_sp(const struct op_doubt *d, struct op_frame_regs *f);

#endif

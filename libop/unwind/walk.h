/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One pass over a stack, from the leaf to where the rules end. */
#ifndef OP_UNWIND_WALK_H
#define OP_UNWIND_WALK_H

#include "libop/unwind/doubt.h"
#include "libop/unwind/stepper.h"

#define OP_SAVES_MAX 1024

/* Where one frame has saved its caller's registers. */
struct op_save_area {
	uint64_t cfa;
	op_slot_t saved[OP_PRESERVED_COUNT];
};

struct op_unwinder {
	struct op_rules rules;
	struct op_stepper *stepper; /* may be NULL */
	struct op_doubt doubt; /* of the last frame that had no plain rule */
	/*
	 * Few rules need more than the IP, SP and frame pointer. So a walk only notes where the
	 * others are saved, and reads them when a rule needs them.
	 */
	struct op_regs regs;
	struct op_save_area saves[OP_SAVES_MAX]; /* of the frames passed since @regs was updated */
	size_t n_saves;
	size_t n_previous; /* how many the previous stack had; the next is probably alike */
	uint64_t chain[64]; /* return addresses that frame pointers within the copy lead to */
};

struct op_walk {
	const struct op_address_space *space;
	const struct op_regs *regs;
	const struct op_stack_copy *stack;
	struct op_user_frame *frames;
	uint32_t max;
	struct op_user_frame *distrusted; /* the frame whose FDE is ignored, or NULL */

	/* The results. */
	uint32_t n;
	enum op_stack_end end;
	bool ends_in_runtime; /* the stepper had the last frame */
	struct op_frame_regs last; /* of the frame at which it ended, which may not be in @frames */
};

void op_walk(struct op_unwinder *u, struct op_walk *walk);

#endif

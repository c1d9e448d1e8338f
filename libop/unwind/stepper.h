/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets a runtime step over the frames of its own code, for which no file has rules. */
#ifndef OP_UNWIND_STEPPER_H
#define OP_UNWIND_STEPPER_H

#include "libop/unwind/frame.h"

/* One native frame, which a walk has reached. */
struct op_step_over {
	const struct op_address_space *space;
	const struct op_memory *memory; /* the copy of the stack */
	/*
	 * All of them are this frame's if @index is 0, or if it was interrupted by a signal. Otherwise
	 * the callee-saved ones are, unless a frame that the stepper passed has changed them.
	 */
	const struct op_regs *regs;
	uint32_t index; /* 0 for the leaf; a walk may start again, and then repeats an index */
	struct op_frame_regs frame; /* the stepper turns it into its caller */
};

struct op_stepper {
	uint64_t *sps; /* receives the stack pointer of each frame, or UINT64_MAX */
	/* Besides anonymous code, it is asked about these addresses in a file. */
	uint64_t start, end;
	/*
	 * Optional. Returns false to leave the frame to the unwinder. Otherwise it sets @end, to
	 * OP_END_NOT_YET if it has found the caller, whose stack pointer must not be lower.
	 */
	bool (*step)(struct op_stepper *stepper, struct op_step_over *over, enum op_stack_end *end);
	/* Set if @step is. It is called before each walk, since a stack may be walked again. */
	void (*restart)(struct op_stepper *stepper);
	/*
	 * Optional. For a frame whose caller is on a stack that was not copied: gives the return addresses
	 * that frame pointers led to there, innermost first. Returns their number, or 0.
	 */
	uint32_t (*callers)(struct op_stepper *stepper, const struct op_step_over *over,
			    const uint64_t **addresses);
};

/* It serves the next stacks of 64-bit code, until it is replaced by NULL. */
void op_unwinder_set_stepper(struct op_unwinder *unwinder, struct op_stepper *stepper);

#endif

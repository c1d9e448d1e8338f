/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns registers and a copy of the stack into frames. An unwinder belongs to one thread. */
#ifndef OP_UNWIND_UNWIND_H
#define OP_UNWIND_UNWIND_H

#include "libop/arch/native.h"
#include "libop/profile/stack_end.h"
#include "libop/unwind/address_space.h"

struct op_unwinder;

/* The bytes from the stack pointer up. They stay in the ring, so they may be in two pieces. */
struct op_stack_copy {
	const uint8_t *data[2];
	uint32_t size[2];
	/* Bit N is set if the Nth OP_STACK_PAGE of the copy was not resident, and so is invalid. */
	const uint64_t *absent; /* NULL if none was */
	const uint8_t *red_zone; /* optional: the OP_RED_ZONE bytes below the stack pointer */
	/*
	 * Optional: the return addresses that the kernel found by following frame pointers, the
	 * leaf's caller first. They lead from a Go thread's system stack back to the goroutine's.
	 */
	const uint64_t *fp_chain;
	uint32_t n_fp_chain;
};

/* For a caller, @offset lies inside the call instruction: the return address less one. */
struct op_user_frame {
	struct op_image *image; /* held by the address space; NULL if the frame is unknown */
	uint64_t offset;
};

op_must_check struct op_error *op_unwinder_create(struct op_unwinder **out);
void op_unwinder_destroy(struct op_unwinder *unwinder);
/* Says when (monotonic) the next stacks were copied, since generated code changes with time. */
void op_unwinder_set_time(struct op_unwinder *unwinder, uint64_t time);
/* That time for the last stack whose rules were read from a live process, or 0. */
uint64_t op_unwinder_generated_at(const struct op_unwinder *unwinder);

/**
 * op_unwind() - walk one user stack, leaf first
 * @max: room in @frames, at least 1
 * @n: receives the number of frames, at least 1
 *
 * Allocates only when it meets an address for the first time; its memory is bounded.
 */
enum op_stack_end op_unwind(struct op_unwinder *unwinder, const struct op_address_space *space,
			    const struct op_regs *regs, const struct op_stack_copy *stack,
			    struct op_user_frame *frames, uint32_t max, uint32_t *n);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The native functions in a runtime's file, which need have no symbols.
 *
 * Limits: a function of more than OP_CODE_MAX bytes is not found.
 */
#ifndef OP_RUNTIME_CODE_H
#define OP_RUNTIME_CODE_H

#include "libop/arch/insn.h"
#include "libop/runtime/reader.h"

#define OP_CODE_MAX (512 << 10)

/* A compiler moves the unlikely paths of a function into a part of their own. */
struct op_native_function {
	struct op_load hot, cold;
	uint32_t n_computed_jumps;
	uint64_t computed_jump; /* the link-time address of the first */
};

/* Whether it is an interpreter's loop that ends each instruction with a jump to the next. */
static inline bool op_is_threaded(const struct op_native_function *function)
{
	return function->n_computed_jumps >= 50;
}

/* Finds the function that starts at a link-time @address, by its FDE. */
bool op_native_function_at(struct op_exports *file, uint64_t address,
			   struct op_native_function *out);

/* What the instructions of a function name, as link-time addresses, each once and in order. */
#define OP_REFERENCES_MAX 32
struct op_references {
	uint64_t addresses[OP_REFERENCES_MAX];
	uint32_t n;
};

/* @callees gets the targets of direct calls and tail calls, and @data those of other operands. */
void op_native_references(struct op_exports *file, const struct op_native_function *function,
			  struct op_references *callees, struct op_references *data);

static inline bool op_native_function_has(const struct op_native_function *function,
					  uint64_t offset)
{
	return offset - function->hot.offset < function->hot.size ||
	       offset - function->cold.offset < function->cold.size;
}

static inline bool op_frame_is_in(const struct op_runtime *runtime,
				  const struct op_user_frame *frame,
				  const struct op_native_function *function)
{
	return frame->image == runtime->image && op_native_function_has(function, frame->offset);
}

static inline bool op_frame_is_generated(const struct op_user_frame *frame)
{
	return frame->image && op_image_kind(frame->image) == OP_IMAGE_JIT;
}

#endif

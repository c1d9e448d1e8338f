/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions that a process has compiled, over time. A function that overlaps earlier ones
 * gets a higher generation than they have, so that within a generation none overlap.
 */
#ifndef OP_JIT_FUNCTIONS_H
#define OP_JIT_FUNCTIONS_H

#include "libop/base/map.h"
#include "libop/base/vec.h"

enum {
	OP_JIT_AMBIGUOUS = 0xffff, /* the generation of an address whose function is uncertain */
	OP_JIT_FUNCTION_MAX = 16 << 20,
	OP_JIT_NAME_MAX = 4096,
	OP_JIT_EH_FRAME_MAX = 64 << 10,
};

struct op_jit_function {
	uint64_t start;
	/* Offsets in the perf map or jitdump. An index is either of names or of .eh_frames. */
	union {
		uint64_t name_at;
		uint64_t eh_frame_at;
	};
	uint64_t since; /* the time by which it had certainly been compiled */
	uint32_t uncertain_ms; /* how much earlier that may have happened */
	uint32_t size;
	union {
		uint32_t name_hash;
		uint32_t eh_frame_size;
	};
	uint16_t generation;
	uint16_t name_size : 14;
	uint16_t in_dump : 1; /* it comes from a jitdump, and not from a perf map */
	uint16_t has_code : 1; /* its machine code follows the NUL of its name */
};

/* All zero is empty. */
struct op_jit_code {
	OP_VEC(struct op_jit_function) functions;
	struct op_map buckets; /* of struct op_jit_bucket, by range of addresses */
	size_t bucket_bytes; /* an estimate of their memory */
};

/*
 * Adds @function and gives it a generation. If a perf map repeats the latest function at an
 * address, only that function's @name_at is updated. An empty or oversized function is ignored.
 */
op_must_check struct op_error *op_jit_code_add(struct op_jit_code *code,
					       struct op_jit_function function);
/* The generation of the code that was at @address at @time. */
uint16_t op_jit_code_generation(const struct op_jit_code *code, uint64_t address, uint64_t time);
const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation);
/* The memory that @code takes. */
size_t op_jit_code_bytes(const struct op_jit_code *code);
void op_jit_code_deinit(struct op_jit_code *code);

#endif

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
	OP_JIT_DOUBT = 0xffff, /* the generation of code that could have been either of two */
	OP_JIT_FUNCTION_MAX = 16 << 20,
	OP_JIT_NAME_MAX = 4096,
};

struct op_jit_function {
	uint64_t start;
	uint64_t name_at; /* in its file */
	uint64_t since; /* it was surely there from this time on */
	uint32_t unsure_ms; /* and may have been this much earlier */
	uint32_t size;
	uint32_t name_hash;
	uint16_t generation;
	uint16_t name_size : 14;
	uint16_t in_dump : 1, has_code : 1; /* the code follows the name's NUL */
};

/* All zero is empty. */
struct op_jit_code {
	OP_VEC(struct op_jit_function) functions;
	struct op_map pages; /* of struct op_jit_page */
	size_t page_bytes;
};

/* Sets the generation. A repeat of the latest function at its place only updates that. */
op_must_check struct op_error *op_jit_code_add(struct op_jit_code *code,
					       struct op_jit_function function);
/* The generation of the code that was at @address at @time. */
uint16_t op_jit_code_generation(const struct op_jit_code *code, uint64_t address, uint64_t time);
const struct op_jit_function *op_jit_code_find(const struct op_jit_code *code, uint64_t address,
					       uint16_t generation);
size_t op_jit_code_bytes(const struct op_jit_code *code);
void op_jit_code_deinit(struct op_jit_code *code);

#endif

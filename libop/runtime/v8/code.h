/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the machine code on V8's heap that holds an address, and makes a unit of it. */
#ifndef OP_RUNTIME_V8_CODE_H
#define OP_RUNTIME_V8_CODE_H

#include "libop/runtime/v8/unit.h"

struct op_v8_code_query {
	uint64_t address;
	uint64_t lowest; /* the start of its mapping */
	struct op_v8_clues clues;
	uint64_t regexp; /* what would be the argument of a regular expression's code */
};

/* Sets @start to its first instruction. Returns NULL if there is no such code, or not any more. */
const struct op_v8_unit *op_v8_code_unit(struct op_runtime *rt,
					 const struct op_v8_code_query *query, uint64_t *start);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the function of a BytecodeArray, which does not point to it. A closure does, but may be
 * young and gone within milliseconds. So each clue counts only if it leads back to the bytecode.
 */
#ifndef OP_RUNTIME_V8_BYTECODE_H
#define OP_RUNTIME_V8_BYTECODE_H

#include "libop/runtime/v8/unit.h"

/* Returns NULL if the function cannot be told. */
const struct op_v8_unit *op_v8_bytecode_unit(struct op_runtime *rt, uint64_t bytecode,
					     const struct op_v8_clues *clues);
/* The BytecodeArray that the data of a function or of baseline code leads to, or 0. */
uint64_t op_v8_bytecode_in(struct op_runtime *rt, uint64_t data);

#endif

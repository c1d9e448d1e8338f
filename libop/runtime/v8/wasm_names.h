/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the names of functions from the binary form of a module: from its name section, or else
 * from its exports. Limit: the functions from OP_WASM_NAMES_MAX on have none.
 */
#ifndef OP_RUNTIME_V8_WASM_NAMES_H
#define OP_RUNTIME_V8_WASM_NAMES_H

#include "libop/runtime/v8/heap.h"

#define OP_WASM_NAMES_MAX 250000

/* @bytes is in the process's memory. @id tells the module from others that were at that address. */
bool op_v8_wasm_name(struct op_runtime *rt, struct op_span bytes, uint64_t id, uint32_t index,
		     char *to, size_t size);

#endif

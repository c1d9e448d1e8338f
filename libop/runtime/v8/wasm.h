/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the function of WebAssembly whose machine code holds an address. */
#ifndef OP_RUNTIME_V8_WASM_H
#define OP_RUNTIME_V8_WASM_H

#include "libop/runtime/v8/heap.h"

/*
 * @instance is that of the code's frame, or 0 if it has none. Returns false if no module has the
 * address. @function is OP_NONE for code that is no function, such as a table of jumps.
 */
bool op_v8_wasm_function(struct op_runtime *rt, uint64_t address, uint64_t instance,
			 uint32_t *function);

#endif

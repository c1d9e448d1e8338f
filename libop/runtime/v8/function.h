/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names a function of JavaScript by its SharedFunctionInfo, which all its closures have in common. */
#ifndef OP_RUNTIME_V8_FUNCTION_H
#define OP_RUNTIME_V8_FUNCTION_H

#include "libop/runtime/v8/outline.h"

struct op_v8_function {
	uint32_t number, first_line;
	const struct op_v8_outline *outline; /* of its script; NULL for a builtin, which has none */
};

/* It keeps an identity apart from 0, and from the checks of other memos. */
#define OP_V8_IDENTITY_BIAS 256

/*
 * Tells a function from others that had its address. It is the sum of its script's number, as a
 * small integer, its own number in the script, and the bias; or 0 if @shared is no function.
 */
uint64_t op_v8_identity(struct op_runtime *rt, uint64_t shared);
bool op_v8_function(struct op_runtime *rt, uint64_t shared, struct op_v8_function *out);
/* The path of a script, or "" if it has none. */
bool op_v8_script_path(struct op_runtime *rt, uint64_t script, char *to, size_t size);

#endif

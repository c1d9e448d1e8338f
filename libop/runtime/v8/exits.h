/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Optimised code ends with its exits to the interpreter. When V8 gives up code that is on the stack,
 * it makes each call return to a lazy exit, which then has to stand for the call.
 */
#ifndef OP_RUNTIME_V8_EXITS_H
#define OP_RUNTIME_V8_EXITS_H

#include "libop/runtime/v8/unit.h"

/* Adds the positions of the exits. If the code has no others, it adds those of its calls first. */
bool op_v8_draft_exits(struct op_runtime *rt, struct op_v8_draft *draft,
		       const struct op_v8_code *code);

#endif

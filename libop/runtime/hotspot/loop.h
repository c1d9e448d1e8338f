/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The JIT describes no point in a counted loop that is short, nor in any under the Serial and
 * Parallel collectors. But the bytecodes often have only one place that such a loop can come from.
 *
 * Limits: calls are followed 8 deep, and 64 methods are searched.
 */
#ifndef OP_RUNTIME_HOTSPOT_LOOP_H
#define OP_RUNTIME_HOTSPOT_LOOP_H

#include "libop/runtime/hotspot/site.h"

#define OP_JVM_LOOP_DEPTH 8

/*
 * Gives the frames, innermost first, that every loop in the compiled code of @method must have.
 * Returns their number, which is 0 if the bytecodes account for no loop.
 */
uint32_t op_jvm_frames_of_loop(struct op_jvm *vm, uint64_t method,
			       struct op_jvm_frame frames[OP_JVM_LOOP_DEPTH]);
/* Whether the loop that ends at the bytecode of @poll makes several calls that may loop too. */
bool op_jvm_calls_several_loops(struct op_jvm *vm, const struct op_jvm_scope *poll);

#endif

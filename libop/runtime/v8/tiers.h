/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the tables that lead from the machine code of each compiler back to the source. */
#ifndef OP_RUNTIME_V8_TIERS_H
#define OP_RUNTIME_V8_TIERS_H

#include "libop/runtime/v8/unit.h"

/* The unit of the bytecode that baseline code was made from, or NULL. */
const struct op_v8_unit *op_v8_baseline_source(struct op_runtime *rt, const struct op_v8_code *code,
					       const struct op_v8_clues *clues);
/* The SharedFunctionInfo of optimised code. */
uint64_t op_v8_optimized_function(struct op_runtime *rt, const struct op_v8_code *code);

/* For Sparkplug. Even if it fails, it sets the size of the prologue. */
bool op_v8_draft_baseline(struct op_runtime *rt, struct op_v8_draft *draft,
			  const struct op_v8_code *code, const struct op_v8_clues *clues);
/* For Maglev and TurboFan. */
bool op_v8_draft_optimized(struct op_runtime *rt, struct op_v8_draft *draft,
			   const struct op_v8_code *code);

#endif

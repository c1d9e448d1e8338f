/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A young closure may be overwritten within a millisecond, and a function may get all the addresses
 * of one that was just collected. So a recipe notes in the sample which function each closure on
 * the stack has. It only gives clues, and the reader works without them.
 */
#ifndef OP_RUNTIME_V8_RECIPE_H
#define OP_RUNTIME_V8_RECIPE_H

#include "libop/runtime/v8/unit.h"

void op_v8_recipe(struct op_runtime *rt, struct op_recipe *recipe);
/* Sets @clues->shared and @clues->identity, if those of @clues->closure were noted. */
void op_v8_take_words(const struct op_runtime_sample *sample, struct op_v8_clues *clues);

#endif

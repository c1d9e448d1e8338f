/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recipes for tests, and a plain model of the machine that follows them. */
#ifndef OP_TESTS_UNIT_MADE_RECIPE_H
#define OP_TESTS_UNIT_MADE_RECIPE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "module/uapi.h"

#define STEP(op_, ...) { .op = OP_DO_##op_, __VA_ARGS__ }
#define MADE_FAULT 0xfa017

struct made_frame {
	const struct made_frame *caller;
	uint64_t value;
};

/* Puts out the value of each frame from @first on. If one cannot be read, MADE_FAULT ends them. */
static inline struct op_recipe chain_recipe(uint64_t tag, const void *first)
{
	enum {
		FRAME = OP_R_CONSTANT,
		VALUE = OP_R_FP + 1
	};

	return (struct op_recipe){
		.tag = tag,
		.constants = { (uintptr_t)first },
		.steps = {
			STEP(LOAD64, .a = VALUE, .b = FRAME, .k = 8),
			STEP(IF_FAULT, .to = 6),
			STEP(PUT, .a = VALUE),
			STEP(LOAD64, .a = FRAME, .b = FRAME),
			STEP(IF_UNEQUAL, .a = FRAME, .to = 0),
			STEP(STOP, .k = 0),
			STEP(ADD, .a = VALUE, .k = MADE_FAULT),
			STEP(PUT, .a = VALUE),
		},
	};
}

/* Memory that can be read. Both its ends are multiples of 4096. */
struct made_memory {
	uint64_t address;
	uint64_t *words;
	size_t size;
};

static inline uint64_t made_address(const struct made_memory *memory)
{
	return memory->address + (uint64_t)(drand48() * (double)memory->size) / 8 * 8;
}

/* Most words point back into it. The caller seeds lrand48(). */
static inline void scramble_memory(struct made_memory *memory)
{
	for (size_t i = 0; i < memory->size / 8; i++)
		memory->words[i] = lrand48() % 4 ? made_address(memory) : (uint64_t)mrand48();
}

/* It depends on no register of the thread. It has stray bits wherever the machine ignores them. */
static inline struct op_recipe random_recipe(uint64_t tag, const struct made_memory *memory)
{
	struct op_recipe recipe = { .tag = tag };

	for (int i = 0; i < OP_RECIPE_CONSTANTS; i++)
		recipe.constants[i] = made_address(memory);
	for (int i = 0; i < OP_RECIPE_STEPS; i++)
		recipe.steps[i] = (struct op_recipe_step){
			.op = lrand48() % 100 ? 1 + lrand48() % (OP_DO_COUNT - 1) : lrand48(),
			.a = 4 + lrand48() % (lrand48() % 8 ? 8 : 12) + lrand48() * OP_RECIPE_REGS,
			.b = 15 - lrand48() % (lrand48() % 2 ? 4 : 12) + lrand48() * OP_RECIPE_REGS,
			.to = lrand48() % (OP_RECIPE_STEPS + 8),
			.k = lrand48() % 4 ? (lrand48() % 64 - 32) * 8 : mrand48() % 128,
		};
	for (int i = 0; i < 2; i++)
		recipe.steps[i] = (struct op_recipe_step)STEP(ADD, .a = OP_R_KEPT + i);
	return recipe;
}

static inline bool model_load(const struct made_memory *memory, uint64_t address, size_t size,
			      uint64_t *to)
{
	*to = 0;
	if (address % size || address - memory->address >= memory->size)
		return false;
	memcpy(to, (const char *)memory->words + (address - memory->address), size);
	return true;
}

/* Does what uapi.h says, with no cache and no fuel. Returns the number of words. */
static inline uint32_t model_follow(const struct op_recipe *recipe,
				    const struct made_memory *memory, uint64_t *words)
{
	uint64_t r[OP_RECIPE_REGS] = { 0 };
	uint32_t n = 0, next = 0;
	bool fault = false;

	memcpy(r + OP_R_CONSTANT, recipe->constants, sizeof(recipe->constants));
	words[n++] = recipe->tag;
	for (int i = 0; i < OP_RECIPE_RUN_MAX && next < OP_RECIPE_STEPS && n < OP_RECIPE_WORDS_MAX;
	     i++) {
		const struct op_recipe_step *step = &recipe->steps[next++];
		uint64_t *a = &r[step->a % OP_RECIPE_REGS], b = r[step->b % OP_RECIPE_REGS];
		uint64_t k = (uint64_t)(int64_t)step->k;
		int op = step->op;

		if (op == OP_DO_STOP || op >= OP_DO_COUNT)
			break;
		if (op <= OP_DO_LOAD64)
			fault |= !model_load(memory, b + k, 1U << (op - OP_DO_LOAD8), a);
		if (op == OP_DO_PUT)
			words[n++] = *a;
		if ((op == OP_DO_IF_EQUAL && *a == b + k) ||
		    (op == OP_DO_IF_UNEQUAL && *a != b + k) ||
		    (op == OP_DO_IF_BELOW && *a < b + k) || (op == OP_DO_IF_FAULT && fault))
			next = step->to;
		fault = fault && op != OP_DO_IF_FAULT;
		*a = op == OP_DO_ADD   ? b + k :
		     op == OP_DO_AND   ? b & k :
		     op == OP_DO_SHIFT ? b >> (k & 63) :
		     op == OP_DO_INDEX ? *a + b * k :
		     op == OP_DO_MIX   ? *a * OP_RECIPE_MIX + b :
					 *a;
	}
	return n;
}

#endif

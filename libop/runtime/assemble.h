/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the steps of a recipe, with labels for its jumps. */
#ifndef OP_RUNTIME_ASSEMBLE_H
#define OP_RUNTIME_ASSEMBLE_H

#include <assert.h>
#include <stdint.h>

#include "module/uapi.h"

#define OP_LABELS_MAX 32

struct op_assembler {
	struct op_recipe *recipe;
	uint8_t n;
	uint8_t labels[OP_LABELS_MAX];
};

static inline void op_asm(struct op_assembler *as, enum op_recipe_op op, uint8_t a, uint8_t b,
			  int32_t k)
{
	assert(as->n < OP_RECIPE_STEPS);
	as->recipe->steps[as->n++] = (struct op_recipe_step){ .op = op, .a = a, .b = b, .k = k };
}

static inline void op_asm_put(struct op_assembler *as, uint8_t a)
{
	op_asm(as, OP_DO_PUT, a, 0, 0);
}

static inline void op_asm_if(struct op_assembler *as, enum op_recipe_op op, uint8_t a, uint8_t b,
			     int32_t k, uint8_t label)
{
	op_asm(as, op, a, b, k);
	as->recipe->steps[as->n - 1].to = label;
}

static inline void op_asm_goto(struct op_assembler *as, uint8_t label)
{
	op_asm_if(as, OP_DO_IF_EQUAL, OP_R_ZERO, OP_R_ZERO, 0, label);
}

static inline void op_asm_label(struct op_assembler *as, uint8_t label)
{
	as->labels[label] = as->n;
}

/* Replaces the label in each jump by the index of its step. */
static inline void op_asm_finish(struct op_assembler *as)
{
	for (struct op_recipe_step *s = as->recipe->steps; s < as->recipe->steps + as->n; s++)
		if (s->op >= OP_DO_IF_EQUAL && s->op <= OP_DO_IF_FAULT)
			s->to = as->labels[s->to];
}

#endif

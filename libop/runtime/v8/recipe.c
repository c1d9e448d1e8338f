// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/recipe.h"

#include "libop/runtime/assemble.h"

/* Frames further out have mostly been there for long, and been seen in other samples. */
#define FRAMES_MAX 32
#define FRAME_WORDS 3

enum {
	R_FRAME = OP_R_FP,
	R_NEXT,
	R_CLOSURE,
	R_SHARED,
	R_LITERAL,
	R_VALUE,
	R_COUNT,
};

enum {
	AT_FRAME,
	AT_NEXT,
	AT_END,
};

/* It follows the frame pointers, and puts out each closure, its function and that one's identity. */
void op_v8_recipe(struct op_runtime *rt, struct op_recipe *recipe)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	struct op_assembler as = { .recipe = recipe };

	op_asm_label(&as, AT_FRAME);
	op_asm(&as, OP_DO_LOAD64, R_NEXT, R_FRAME, 0);
	op_asm(&as, OP_DO_LOAD64, R_CLOSURE, R_FRAME, OP_V8_FP_CLOSURE);
	op_asm(&as, OP_DO_AND, R_VALUE, R_CLOSURE, OP_V8_WORD - 1);
	op_asm_if(&as, OP_DO_IF_UNEQUAL, R_VALUE, OP_R_ZERO, 1, AT_NEXT);
	op_asm_if(&as, OP_DO_IF_BELOW, R_CLOSURE, OP_R_ZERO, UINT16_MAX, AT_NEXT);
	op_asm(&as, OP_DO_LOAD64, R_SHARED, R_CLOSURE, layout->closure_shared - 1);
	op_asm(&as, OP_DO_LOAD32, R_LITERAL, R_SHARED, layout->shared_flags + OP_V8_LITERAL_ID - 1);
	op_asm(&as, OP_DO_LOAD64, R_VALUE, R_SHARED, layout->shared_script - 1);
	op_asm(&as, OP_DO_LOAD64, R_VALUE, R_VALUE, OP_V8_SCRIPT_ID - 1);
	op_asm_if(&as, OP_DO_IF_FAULT, 0, 0, 0, AT_NEXT);
	op_asm(&as, OP_DO_INDEX, R_VALUE, R_LITERAL, 1);
	op_asm(&as, OP_DO_ADD, R_VALUE, R_VALUE, OP_V8_IDENTITY_BIAS);
	op_asm_put(&as, R_CLOSURE);
	op_asm_put(&as, R_SHARED);
	op_asm_put(&as, R_VALUE);

	op_asm_label(&as, AT_NEXT);
	op_asm(&as, OP_DO_ADD, R_COUNT, R_COUNT, 1);
	op_asm(&as, OP_DO_ADD, R_VALUE, R_FRAME, 0);
	op_asm(&as, OP_DO_ADD, R_FRAME, R_NEXT, 0);
	op_asm_if(&as, OP_DO_IF_EQUAL, R_COUNT, OP_R_ZERO, FRAMES_MAX, AT_END);
	op_asm_if(&as, OP_DO_IF_BELOW, R_VALUE, R_FRAME, 0, AT_FRAME);

	op_asm_label(&as, AT_END);
	op_asm_finish(&as);
}

void op_v8_take_words(const struct op_runtime_sample *sample, struct op_v8_clues *clues)
{
	for (uint32_t i = 0; i + FRAME_WORDS <= sample->n_words; i += FRAME_WORDS) {
		if (sample->words[i] == clues->closure) {
			clues->shared = sample->words[i + 1];
			clues->identity = sample->words[i + 2];
			return;
		}
	}
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/translation.h"

#include <string.h>

enum {
	LAST_INTERPRETED_FRAME = 1,
	LAST_SCRIPT_FRAME = 3,
	BEGIN_WITHOUT_FEEDBACK = 14,
	BEGIN_WITH_FEEDBACK = 15,
	OPERANDS_MAX = 6,
	INSTRUCTIONS_MAX = 4096,
};

struct translation_step {
	uint8_t opcode;
	uint32_t operands[OPERANDS_MAX];
};

static struct translation_step take(const char *operands, uint8_t match, struct op_reader *r)
{
	struct translation_step step = { .opcode = op_read_u8(r) };

	for (int i = 0; step.opcode <= match && i < operands[step.opcode] - '0'; i++)
		step.operands[i] = (uint32_t)op_read_varint(r);
	return step;
}

/* A signed operand has its sign in the lowest bit. None that matters here is below -1. */
static uint32_t positive(uint32_t operand)
{
	return operand & 1 ? 0 : operand >> 1;
}

size_t op_v8_translate(const char *operands, struct op_reader translations, uint64_t index,
		       struct op_v8_translated_frame frames[OP_V8_TRANSLATED_MAX])
{
	/* The last opcode repeats instructions of an earlier translation. A higher one has the count. */
	uint8_t match = (uint8_t)(strlen(operands) - 1);
	struct op_reader own = translations, basis = translations;

	op_read_bytes(&own, index);

	struct translation_step begin = take(operands, match, &own);
	uint32_t left = positive(begin.operands[2]), matching = 0;
	size_t n = 0;

	if (begin.opcode != BEGIN_WITHOUT_FEEDBACK && begin.opcode != BEGIN_WITH_FEEDBACK)
		return 0;
	op_read_bytes(&basis, index - begin.operands[0]);
	take(operands, match, &basis);
	for (int i = 0; left && i < INSTRUCTIONS_MAX && n < OP_V8_TRANSLATED_MAX; i++) {
		struct translation_step earlier = take(operands, match, &basis),
					step = matching ? earlier : take(operands, match, &own);

		if (!matching && step.opcode >= match)
			matching =
				step.opcode == match ? step.operands[0] : step.opcode - match - 1U;
		if (matching ? basis.failed : own.failed)
			return 0;
		if (matching) {
			step = earlier;
			matching--;
		}
		left -= step.opcode <= LAST_SCRIPT_FRAME;
		if (step.opcode <= LAST_INTERPRETED_FRAME)
			frames[n++] = (struct op_v8_translated_frame){
				.bytecode_offset = positive(step.operands[0]),
				.shared = positive(step.operands[1]),
			};
	}
	return left ? 0 : n;
}

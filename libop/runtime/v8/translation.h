/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A translation tells V8 which interpreted frames an optimised one stands for at one exit. It is
 * a list of instructions, whose @operands differ between versions, as in struct op_v8_version.
 */
#ifndef OP_RUNTIME_V8_TRANSLATION_H
#define OP_RUNTIME_V8_TRANSLATION_H

#include "libop/base/reader.h"

#define OP_V8_TRANSLATED_MAX 32

struct op_v8_translated_frame {
	uint32_t bytecode_offset;
	uint32_t shared; /* an index in the code's literals */
};

/* Returns the number of frames, outermost first, or 0 on failure. */
size_t op_v8_translate(const char *operands, struct op_reader translations, uint64_t index,
		       struct op_v8_translated_frame frames[OP_V8_TRANSLATED_MAX]);

#endif

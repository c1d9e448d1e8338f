/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A small read buffer over an image's machine code, for decoding forwards and backwards. */
#ifndef OP_ARCH_CODE_WINDOW_H
#define OP_ARCH_CODE_WINDOW_H

#include "libop/base/pread.h"

struct op_code_window {
	struct op_file_reader file;
	unsigned int word; /* the word size of the code: 4 or 8 */
	uint64_t start; /* the offset of bytes[OP_CODE_BEHIND] in the file */
	size_t size;
	uint8_t bytes[512];
};

static inline void op_code_window_init(struct op_code_window *code, struct op_file_reader file,
				       unsigned int word)
{
	code->file = file;
	code->word = word;
	code->start = code->size = 0;
}

enum {
	OP_CODE_BEHIND = 32,
	OP_CODE_AHEAD = 32
};

/*
 * Returns the code at @offset, which is valid until the next call, or NULL if there is none. The
 * OP_CODE_BEHIND bytes before it and the OP_CODE_AHEAD bytes from it on may be read. Those that lie
 * outside the image are zero.
 */
const uint8_t *op_code_window_at(struct op_code_window *code, uint64_t offset);

#endif

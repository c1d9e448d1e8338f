/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A window on an image's machine code. */
#ifndef OP_ARCH_CODE_WINDOW_H
#define OP_ARCH_CODE_WINDOW_H

#include "libop/elf/extent.h"

struct op_code_window {
	struct op_file_reader file;
	unsigned int word;
	uint64_t start;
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
 * The code at @offset, which lasts until the next call, or NULL if there is none. That many bytes
 * behind and ahead may be read too; outside the image they are zero.
 */
const uint8_t *op_code_window_at(struct op_code_window *code, uint64_t offset);

#endif

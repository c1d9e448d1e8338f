/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The blocks of files that were read last. A new address needs a few bytes of code and an FDE, which
 * often lie beside those of an earlier one, and each system call costs more than the whole rule.
 */
#ifndef OP_UNWIND_BLOCKS_H
#define OP_UNWIND_BLOCKS_H

#include "libop/base/pread.h"

enum {
	OP_BLOCKS_KEPT = 1024
};

/* All zero is empty. It takes memory only as it fills, and then reuses its oldest block. */
struct op_blocks {
	uint8_t (*bytes)[OP_READ_BLOCK];
	struct op_block_tag {
		uint64_t index; /* of the block in its file */
		uint32_t owner, size;
	} tags[OP_BLOCKS_KEPT];
	uint16_t by_hash[8 * OP_BLOCKS_KEPT];
	uint16_t oldest;
};

void op_blocks_deinit(struct op_blocks *blocks);
/* Reads as @file does. @owner stands for the contents of that file, and is never 0. */
size_t op_blocks_read(struct op_blocks *blocks, uint32_t owner, struct op_file_reader file,
		      uint64_t offset, void *to, size_t size);

#endif

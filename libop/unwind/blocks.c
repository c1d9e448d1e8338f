// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/blocks.h"

#include <string.h>

#include "libop/base/hash.h"

void op_blocks_deinit(struct op_blocks *blocks)
{
	free(blocks->bytes);
}

static size_t find_block(struct op_blocks *blocks, uint32_t owner, struct op_file_reader file,
			 uint64_t index)
{
	uint16_t *place = &blocks->by_hash[(op_hash_mix(owner, index) >> 32) %
					   OP_ARRAY_SIZE(blocks->by_hash)];

	if (blocks->tags[*place].owner == owner && blocks->tags[*place].index == index)
		return *place;
	*place = blocks->oldest++ % OP_BLOCKS_KEPT;

	size_t size =
		file.read(file.data, index * OP_READ_BLOCK, blocks->bytes[*place], OP_READ_BLOCK);

	/* A file that could not be opened just now may be readable later. */
	blocks->tags[*place] = (struct op_block_tag){ .index = index,
						      .owner = size ? owner : 0,
						      .size = (uint32_t)size };
	return *place;
}

size_t op_blocks_read(struct op_blocks *blocks, uint32_t owner, struct op_file_reader file,
		      uint64_t offset, void *to, size_t size)
{
	size_t done = 0;

	if (!blocks->bytes)
		blocks->bytes = malloc(OP_BLOCKS_KEPT * sizeof(*blocks->bytes));
	/* A long read is of a table that its reader keeps, or of code that is swept once. */
	if (size > OP_READ_BLOCK || offset > INT64_MAX || !blocks->bytes)
		return file.read(file.data, offset, to, size);
	while (done < size) {
		size_t block = find_block(blocks, owner, file, (offset + done) / OP_READ_BLOCK);
		size_t skip = (offset + done) % OP_READ_BLOCK, has = blocks->tags[block].size;

		if (skip >= has)
			break;

		size_t part = op_min(size - done, has - skip);

		memcpy((uint8_t *)to + done, blocks->bytes[block] + skip, part);
		done += part;
	}
	return done;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/strings.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "libop/base/cleanup.h"

struct op_strings_chunk {
	struct op_strings_chunk *next;
	size_t used, size;
	char text[];
};

static char *allocate(struct op_strings *pool, size_t size)
{
	struct op_strings_chunk *chunk = pool->chunks;

	if (!chunk || chunk->size - chunk->used < size) {
		size_t chunk_size = op_min(pool->bytes + 256, (size_t)65536);

		chunk_size = op_max(size, chunk_size);
		chunk = malloc(sizeof(*chunk) + chunk_size);
		if (!chunk)
			return NULL;
		*chunk = (struct op_strings_chunk){ .next = pool->chunks, .size = chunk_size };
		pool->chunks = chunk;
		pool->bytes += chunk_size;
	}
	chunk->used += size;
	return chunk->text + chunk->used - size;
}

const char *op_strings_add_n(struct op_strings *pool, const char *text, size_t length)
{
	length = strnlen(text, length);

	uint64_t key = XXH3_64bits(text, length);

	/* Two texts with one hash take consecutive keys. */
	for (const char *known; (known = op_map_get(&pool->by_hash, key)); key++)
		if (!strncmp(known, text, length) && !known[length])
			return known;

	char *copy = allocate(pool, length + 1);

	if (!copy)
		return NULL;
	memcpy(copy, text, length);
	copy[length] = '\0';
	return op_failed(op_map_set(&pool->by_hash, key, copy)) ? NULL : copy;
}

const char *op_strings_add(struct op_strings *pool, const char *text)
{
	return op_strings_add_n(pool, text, strlen(text));
}

void op_strings_deinit(struct op_strings *pool)
{
	while (pool->chunks) {
		struct op_strings_chunk *next = pool->chunks->next;

		free(pool->chunks);
		pool->chunks = next;
	}
	op_map_deinit(&pool->by_hash);
	pool->bytes = 0;
}

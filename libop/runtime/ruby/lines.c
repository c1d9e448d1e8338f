// SPDX-License-Identifier: GPL-2.0-or-later
/* Ruby keeps an array of entries, and a succinct bit vector of the positions where each starts. */
#include "libop/runtime/ruby/lines.h"

enum {
	/* The first positions have their ranks, packed into words, instead of bits. */
	RANK_BITS = 7,
	RANKS_PER_WORD = 9,
	RANK_WORDS = 6,
	RANKED = RANK_WORDS * RANKS_PER_WORD,
	BLOCK_BITS = 512,
};

struct ruby_line_table {
	uint64_t entries, positions;
	uint32_t n_entries, padding;
	uint64_t index;
};

struct ruby_bit_block {
	uint64_t ranks[2];
	uint64_t bits[BLOCK_BITS / 64];
};

struct rank_cursor {
	uint64_t index, packed;
	struct ruby_bit_block block;
	uint32_t rank; /* how many entries start at or before the position */
};

/* Moves to @position, which is 0 or follows the last one. */
static bool advance(struct op_remote *memory, struct rank_cursor *c, uint32_t position)
{
	if (position < RANKED) {
		uint32_t nth = position % RANKS_PER_WORD;

		if (!nth &&
		    !op_remote_read(memory, c->index + position / RANKS_PER_WORD * sizeof(uint64_t),
				    &c->packed, sizeof(c->packed)))
			return false;
		c->rank = c->packed >> nth * RANK_BITS & ((1 << RANK_BITS) - 1);
		return true;
	}

	uint64_t blocks = c->index + RANK_WORDS * sizeof(uint64_t);
	uint32_t bit = (position - RANKED) % BLOCK_BITS, nth = (position - RANKED) / BLOCK_BITS;

	if (!bit &&
	    !op_remote_read(memory, blocks + nth * sizeof(c->block), &c->block, sizeof(c->block)))
		return false;
	c->rank += c->block.bits[bit / 64] >> bit % 64 & 1;
	return true;
}

bool op_ruby_read_lines(struct op_runtime *runtime, uint64_t body, uint32_t *lines, uint32_t n)
{
	const struct op_ruby_version *v = ((const struct op_ruby_layout *)runtime->layout)->version;
	struct op_remote *memory = runtime->memory;
	struct ruby_line_table table;
	uint32_t last = 0;
	int32_t line = 0;

	if (!op_remote_read(memory, body + v->lines, &table, sizeof(table)))
		return false;

	struct rank_cursor c = { .index = table.index, .rank = table.n_entries };

	for (uint32_t i = 0; i < n; i++) {
		if ((table.n_entries > 1 && !advance(memory, &c, i)) || c.rank > table.n_entries)
			return false;
		if (c.rank && c.rank != last &&
		    !op_remote_read(memory, table.entries + (c.rank - 1ULL) * v->line_bytes, &line,
				    sizeof(line)))
			return false;
		last = c.rank;
		lines[i] = line > 0 ? (uint32_t)line : 0;
	}
	return true;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/unit.h"

#include <string.h>

#include "libop/base/search.h"

/* The same function is not compiled again for the same address as soon as this. */
#define TRUST_NS (100 * OP_NS_PER_MS)
/* A closure's address is evidence only for code that has lasted. Short-lived code hands on both. */
#define SETTLED_NS (500 * OP_NS_PER_MS)

/* The fields of a SourcePosition. Both are stored plus 1. */
enum {
	IS_EXTERNAL = 1,
	OFFSET_SHIFT = 1,
	OFFSET_MASK = (1 << 30) - 1,
	INLINING_SHIFT = 31,
	INLINING_MASK = 0xffff,
};

void op_v8_draft_deinit(struct op_v8_draft *draft)
{
	op_vec_deinit(&draft->positions);
	op_vec_deinit(&draft->inlinings);
	op_vec_deinit(&draft->outlines);
	free(draft->table);
}

bool op_v8_draft_function(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t shared)
{
	struct op_v8_function function;

	if (!op_v8_function(rt, shared, &function))
		return false;
	draft->unit.shared = shared;
	draft->unit.identity = op_v8_identity(rt, shared);
	draft->unit.function = function.number;
	draft->first_line = function.first_line;
	return !op_failed(op_vec_push(&draft->outlines, function.outline));
}

struct op_reader op_v8_draft_table(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t array)
{
	uint64_t length = op_v8_field(rt, array, OP_V8_ARRAY_LENGTH);
	/* In place of a table there may be 0 or undefined, whose next word is no small integer. */
	size_t size = (uint32_t)length || length >> 32 > OP_V8_TABLE_MAX ? 0 : length >> 32;

	free(draft->table);
	draft->table = malloc(size + 1);
	if (!draft->table || (op_v8_is_object(array) && op_v8_type(rt, array) == OP_V8_NO_TYPE) ||
	    (size && !op_v8_read(rt, array, OP_V8_ARRAY_DATA, draft->table, size)))
		return (struct op_reader){ .failed = true };
	return op_reader_of(draft->table, size);
}

struct op_v8_position op_v8_draft_place(const struct op_v8_draft *draft, uint64_t source_position)
{
	uint32_t inlining = source_position >> INLINING_SHIFT & INLINING_MASK;
	uint32_t offset = source_position >> OFFSET_SHIFT & OFFSET_MASK;

	if (inlining >= draft->outlines.n)
		return (struct op_v8_position){ .inlining = OP_V8_UNKNOWN_INLINING };

	const struct op_v8_outline *outline = draft->outlines.v[inlining];
	bool has_line = outline && offset && !(source_position & IS_EXTERNAL);

	return (struct op_v8_position){ .line = has_line ? op_v8_line_at(outline, offset - 1) : 0,
					.inlining = inlining };
}

bool op_v8_draft_position(struct op_v8_draft *draft, struct op_v8_position position,
			  uint64_t offset)
{
	position.offset = (uint32_t)offset;
	return !op_failed(op_vec_push(&draft->positions, position));
}

static uint64_t unzigzag(uint64_t value)
{
	return value >> 1 ^ -(value & 1);
}

bool op_v8_draft_positions(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t array)
{
	struct op_reader table = op_v8_draft_table(rt, draft, array);
	bool has_flags = op_v8_layout(rt)->version.has_flagged_positions;
	uint64_t source_position = 0;
	int64_t offset = -1; /* which stands for the function's entry */

	/* The prologue of optimised code may have no position of its own. */
	if (op_reader_left(&table) &&
	    !op_v8_draft_position(draft, (struct op_v8_position){ .line = draft->first_line }, 0))
		return false;
	while (op_reader_left(&table) && draft->positions.n < OP_V8_POSITIONS_MAX) {
		/* Where the distance has a sign, that too is only a flag. */
		offset += (uint32_t)op_read_varint(&table) >> (has_flags ? 2 : 1);
		source_position += unzigzag(op_read_varint(&table));

		struct op_v8_position position = op_v8_draft_place(draft, source_position);
		const struct op_v8_position *last =
			draft->positions.n ? &draft->positions.v[draft->positions.n - 1] : NULL;

		if (last && last->line == position.line && last->inlining == position.inlining)
			continue;
		if (!op_v8_draft_position(draft, position, (uint64_t)op_max(offset, (int64_t)0)))
			return false;
	}
	return !table.failed && !op_reader_left(&table);
}

struct op_v8_unit *op_v8_draft_keep(struct op_runtime *rt, const struct op_v8_draft *draft,
				    uint64_t address, enum op_v8_memo kind)
{
	size_t positions = draft->positions.n * sizeof(*draft->positions.v);
	size_t inlinings = draft->inlinings.n * sizeof(*draft->inlinings.v);
	struct op_v8_unit *unit =
		op_memo_add(rt, address, kind, sizeof(*unit) + positions + inlinings);

	if (!unit)
		return NULL;
	*unit = draft->unit;
	unit->learned_at = op_clock_ns(CLOCK_MONOTONIC);
	unit->n_positions = (uint32_t)draft->positions.n;
	unit->n_inlinings = (uint32_t)draft->inlinings.n;
	unit->positions = (struct op_v8_position *)(unit + 1);
	unit->inlinings = (struct op_v8_inlining *)(unit->positions + unit->n_positions);
	if (positions)
		memcpy(unit->positions, draft->positions.v, positions);
	if (inlinings)
		memcpy(unit->inlinings, draft->inlinings.v, inlinings);
	return unit;
}

struct op_v8_position op_v8_position_at(const struct op_v8_position *positions, size_t n,
					uint32_t offset)
{
	size_t before = op_partition_point(i, n, positions[i].offset <= offset);

	return before ? positions[before - 1] : (struct op_v8_position){ 0 };
}

bool op_v8_is_of_frame(const struct op_v8_unit *unit, const struct op_v8_clues *clues)
{
	if (clues->identity)
		return clues->identity == unit->identity && clues->shared == unit->shared;
	return unit->identity && clues->closure && clues->closure == unit->closure &&
	       unit->checked_at > unit->learned_at + SETTLED_NS;
}

bool op_v8_is_refuted(const struct op_v8_unit *unit, const struct op_v8_clues *clues)
{
	/* Even the right function may be dead by now, with other strings in the place of its own. */
	if (clues->is_overdue && unit->learned_at > clues->time)
		return true;
	return clues->identity && unit->identity && clues->identity != unit->identity;
}

bool op_v8_is_trusted(const struct op_v8_unit *unit, const struct op_v8_clues *clues)
{
	return op_v8_is_of_frame(unit, clues) && clues->time - unit->checked_at < TRUST_NS;
}

void op_v8_note_checked(struct op_v8_unit *unit, const struct op_v8_clues *clues)
{
	if (!clues->closure)
		return;
	unit->closure = clues->closure;
	unit->checked_at = clues->time;
}

void op_v8_add_frames(struct op_runtime *rt, const struct op_v8_unit *unit, uint32_t offset,
		      uint32_t host)
{
	struct op_v8_position at = op_v8_position_at(unit->positions, unit->n_positions, offset);

	/* A call is listed after the one that it was inlined into, so the indexes fall. */
	for (uint32_t limit = unit->n_inlinings; at.inlining && at.inlining <= limit;) {
		const struct op_v8_inlining *call = &unit->inlinings[at.inlining - 1];

		op_runtime_add_frame(rt, host, call->function, at.line);
		limit = at.inlining - 1;
		at = (struct op_v8_position){ .line = call->call_line, .inlining = call->caller };
	}
	if (at.inlining && unit->n_inlinings)
		op_runtime_add_frame(rt, host, op_runtime_unknown(OP_LANGUAGE_JAVASCRIPT), 0);
	if (unit->function != OP_NONE)
		op_runtime_add_frame(rt, host, unit->function, at.inlining ? 0 : at.line);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/tiers.h"

#include "libop/base/cleanup.h"
#include "libop/runtime/v8/bytecode.h"
#include "libop/runtime/v8/exits.h"

enum {
	N_PREFIXES = 4, /* the first bytecodes, which widen the next one's operands */
	INLININGS_MAX = 4096,
	WRAPPED_SHARED = 8,
};

/* Returns false at the end, and at a bytecode whose size is not known. */
static bool skip_bytecode(const struct op_v8_layout *layout, struct op_reader *bytecodes)
{
	uint8_t bytecode = op_read_u8(bytecodes), width = 0;

	if (bytecode < N_PREFIXES) {
		width = 1 + bytecode % 2;
		bytecode = op_read_u8(bytecodes);
	}

	uint8_t size = layout->bytecode_sizes[width][bytecode];

	return size && op_read_bytes(bytecodes, size - 1);
}

/* @table has the size of the machine code of each bytecode. It must end when they do. */
static bool add_baseline_lines(struct op_runtime *rt, struct op_v8_draft *draft,
			       struct op_reader table, uint64_t bytecode,
			       const struct op_v8_unit *source)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	op_auto_free uint8_t *bytes = source->size <= OP_V8_TABLE_MAX ? malloc(source->size) : NULL;
	struct op_reader bytecodes = op_reader_of(bytes, source->size);
	uint64_t offset = draft->unit.prologue_size;
	uint32_t line = 0;

	if (!bytes || !op_v8_read(rt, bytecode, layout->bytecode_data, bytes, source->size))
		return false;
	while (op_reader_left(&table) && op_reader_left(&bytecodes)) {
		struct op_v8_position at = op_v8_position_at(source->positions, source->n_positions,
							     (uint32_t)bytecodes.off);

		if (at.line != line && !op_v8_draft_position(draft, at, line ? offset : 0))
			return false;
		if (!skip_bytecode(layout, &bytecodes))
			return false;
		line = at.line;
		offset += op_read_varint(&table);
	}
	return !op_reader_left(&table) && !op_reader_left(&bytecodes);
}

const struct op_v8_unit *op_v8_baseline_source(struct op_runtime *rt, const struct op_v8_code *code,
					       const struct op_v8_clues *clues)
{
	/* The frame may be that of other code, which was here before. So it gives only leads. */
	struct op_v8_clues doubted = *clues;

	doubted.identity = doubted.closure = 0;
	doubted.is_overdue = false;
	return op_v8_bytecode_unit(rt, op_v8_bytecode_in(rt, code->data), &doubted);
}

bool op_v8_draft_baseline(struct op_runtime *rt, struct op_v8_draft *draft,
			  const struct op_v8_code *code, const struct op_v8_clues *clues)
{
	struct op_reader table = op_v8_draft_table(rt, draft, code->positions);
	uint64_t bytecode = op_v8_bytecode_in(rt, code->data);
	const struct op_v8_unit *source = op_v8_baseline_source(rt, code, clues);

	draft->unit.prologue_size = (uint32_t)op_read_varint(&table);
	if (!source)
		return false;
	draft->unit.shared = source->shared;
	draft->unit.identity = source->identity;
	draft->unit.function = source->function;
	if (!add_baseline_lines(rt, draft, table, bytecode, source))
		draft->positions.n = 0;
	return true;
}

static bool add_inlinings(struct op_runtime *rt, struct op_v8_draft *draft, uint64_t data)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	uint64_t literals = op_v8_element(rt, data, layout->deopt.literals);
	struct op_reader table =
		op_v8_draft_table(rt, draft, op_v8_element(rt, data, layout->deopt.inlinings));

	while (op_reader_left(&table) && draft->inlinings.n < INLININGS_MAX) {
		struct op_v8_position call = op_v8_draft_place(draft, op_read_u64(&table));
		/* It is -1 if the function is inlined into itself. Padding follows it. */
		uint32_t literal = (uint32_t)op_read_u64(&table);
		uint64_t shared = literal == UINT32_MAX ? draft->unit.shared :
							  op_v8_weak_element(rt, literals, literal);
		struct op_v8_function function;

		if (!op_v8_function(rt, shared, &function) ||
		    op_failed(op_vec_push(&draft->outlines, function.outline)) ||
		    op_failed(op_vec_push(&draft->inlinings,
					  (struct op_v8_inlining){ .function = function.number,
								   .call_line = call.line,
								   .caller = call.inlining })))
			return false;
	}
	return !table.failed;
}

uint64_t op_v8_optimized_function(struct op_runtime *rt, const struct op_v8_code *code)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);

	if (op_v8_length(rt, code->data) <= (uint32_t)layout->deopt.inlinings)
		return 0;

	uint64_t shared = op_v8_element(rt, code->data, layout->deopt.shared);

	if (op_v8_type(rt, shared) == layout->type.shared_wrapper)
		shared = op_v8_field(rt, shared, WRAPPED_SHARED);
	return shared;
}

bool op_v8_draft_optimized(struct op_runtime *rt, struct op_v8_draft *draft,
			   const struct op_v8_code *code)
{
	if (!op_v8_draft_function(rt, draft, op_v8_optimized_function(rt, code)) ||
	    !add_inlinings(rt, draft, code->data) ||
	    !op_v8_draft_positions(rt, draft, code->positions))
		return false;
	return op_v8_draft_exits(rt, draft, code);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/bytecode.h"

#include "libop/base/hash.h"

enum {
	INTERPRETER_DATA_BYTECODE = 8,
	FEEDBACK_SHARED = 24,
	HOPS_MAX = 3,
};

uint64_t op_v8_bytecode_in(struct op_runtime *rt, uint64_t data)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);

	for (int i = 0; i < HOPS_MAX; i++) {
		int32_t type = op_v8_type(rt, data);

		if (type == layout->type.bytecode)
			return data;
		if (type == layout->type.code)
			data = op_v8_field(rt, data, layout->version.code_data);
		else if (type == layout->type.interpreter_data)
			data = op_v8_field(rt, data, INTERPRETER_DATA_BYTECODE);
		else
			break;
	}
	return 0;
}

static bool has_bytecode(struct op_runtime *rt, uint64_t shared, uint64_t bytecode)
{
	uint64_t data = op_v8_field(rt, shared, OP_V8_SHARED_DATA);

	return op_v8_type(rt, shared) == op_v8_layout(rt)->type.shared &&
	       (data == bytecode || op_v8_bytecode_in(rt, data) == bytecode);
}

/* A closure that was moved has lost only its map, until its place is used again. */
static uint64_t find_function(struct op_runtime *rt, uint64_t bytecode,
			      const struct op_v8_clues *clues)
{
	int32_t in_closure = op_v8_layout(rt)->closure_shared;
	const struct {
		uint64_t object;
		int32_t field;
	} leads[] = { { clues->closures[0], in_closure },
		      { clues->closures[1], in_closure },
		      { clues->feedback[0], FEEDBACK_SHARED },
		      { clues->feedback[1], FEEDBACK_SHARED } };

	if (has_bytecode(rt, clues->shared, bytecode))
		return clues->shared;
	for (size_t i = 0; i < OP_ARRAY_SIZE(leads); i++) {
		uint64_t shared = op_v8_field(rt, leads[i].object, leads[i].field);

		if (has_bytecode(rt, shared, bytecode))
			return shared;
	}
	return 0;
}

static uint64_t positions_of(struct op_runtime *rt, uint64_t bytecode)
{
	return op_v8_field(rt, bytecode, op_v8_layout(rt)->version.bytecode_positions);
}

static uint64_t fingerprint_of(struct op_runtime *rt, uint64_t bytecode)
{
	return op_hash_mix(positions_of(rt, bytecode), op_v8_length(rt, bytecode));
}

static struct op_v8_unit *learn(struct op_runtime *rt, uint64_t bytecode, uint64_t shared)
{
	struct op_v8_draft draft = { .unit = { .size = op_v8_length(rt, bytecode),
					       .fingerprint = fingerprint_of(rt, bytecode) } };
	struct op_v8_unit *unit = NULL;

	if (!op_v8_begin_study(rt))
		return NULL;
	if (op_v8_draft_function(rt, &draft, shared) &&
	    op_v8_draft_positions(rt, &draft, positions_of(rt, bytecode)) &&
	    has_bytecode(rt, shared, bytecode))
		unit = op_v8_draft_keep(rt, &draft, bytecode, OP_V8_MEMO_BYTECODE);
	op_v8_draft_deinit(&draft);
	op_v8_end_study(rt);
	return unit;
}

/* A dead function may still point to the address, so the frame's own clues come first. */
static struct op_v8_unit *current_unit(struct op_runtime *rt, uint64_t bytecode,
				       struct op_v8_unit *old, const struct op_v8_clues *clues)
{
	if (op_v8_type(rt, bytecode) != op_v8_layout(rt)->type.bytecode)
		return NULL;

	uint64_t shared = find_function(rt, bytecode, clues);

	if (old && old->fingerprint == fingerprint_of(rt, bytecode) &&
	    (shared ? shared == old->shared : has_bytecode(rt, old->shared, bytecode)) &&
	    op_v8_identity(rt, old->shared) == old->identity)
		return old;
	return shared ? learn(rt, bytecode, shared) : NULL;
}

const struct op_v8_unit *op_v8_bytecode_unit(struct op_runtime *rt, uint64_t bytecode,
					     const struct op_v8_clues *clues)
{
	struct op_v8_unit *old = op_memo_find(rt, bytecode, OP_V8_MEMO_BYTECODE), *unit;
	bool is_of_frame = old && op_v8_is_of_frame(old, clues) && !op_v8_is_refuted(old, clues);

	/* A function has the same bytecode each time that it is compiled. */
	if (is_of_frame && (clues->identity || op_v8_is_trusted(old, clues)))
		return old;
	unit = current_unit(rt, bytecode, old, clues);
	if (!unit || op_v8_is_refuted(unit, clues))
		return is_of_frame ? old : NULL;
	op_v8_note_checked(unit, clues);
	return unit;
}

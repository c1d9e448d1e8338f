// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/exits.h"

#include "libop/base/cleanup.h"
#include "libop/runtime/v8/bytecode.h"
#include "libop/runtime/v8/translation.h"

enum {
	EXIT_SIZE = 4, /* one call */
	EXITS_MAX = 8192,
	SAFEPOINTS_MAX = 4 * EXITS_MAX,
	SAFEPOINTS_HEADER = 16,
	INLININGS_MAX = 32768,
};

/* In a DeoptimizationData. */
enum {
	TRANSLATIONS = 0,
	/* These count from the index of its inlinings. */
	EXITS_START = 1,
	N_EAGER_EXITS,
	N_LAZY_EXITS,
	FIRST_EXIT,
	EXIT_FIELDS = 3,
	EXIT_TRANSLATION = 1,
	EXIT_PC = 2,
};

struct code_exits {
	struct op_runtime *rt;
	const struct op_v8_code *code;
	uint64_t start, n_eager, n_lazy;
	uint32_t *returns; /* for each lazy exit, the offset to which its call returns, or 0 */
};

static const struct op_v8_position unknown = { .inlining = OP_V8_UNKNOWN_INLINING };

static uint64_t number_at(const struct code_exits *e, uint64_t index)
{
	return op_v8_element(e->rt, e->code->data, op_v8_layout(e->rt)->deopt.inlinings + index) >>
	       32;
}

static uint64_t field_of_lazy(const struct code_exits *e, uint64_t lazy, uint64_t field)
{
	return number_at(e, FIRST_EXIT + (e->n_eager + lazy) * EXIT_FIELDS + field);
}

static uint64_t offset_of_lazy(const struct code_exits *e, uint64_t lazy)
{
	return e->start + (e->n_eager + lazy) * EXIT_SIZE;
}

/* Maglev has the calls only in its safepoints, which follow the instructions. */
static void read_safepoints(struct code_exits *e)
{
	uint64_t table = e->code->start + e->code->size;
	uint64_t header = table + op_v8_layout(e->rt)->version.safepoints_length;
	uint32_t n = op_remote_u32(e->rt->memory, header);
	uint32_t sizes = op_remote_u32(e->rt->memory, header + sizeof(n));
	size_t registers = sizes >> 1 & 7, pc = sizes >> 4 & 7, index = sizes >> 7 & 7;
	size_t size = 2 * pc + index + 1 + registers;
	uint8_t entry[32];

	for (uint32_t i = 0; sizes & 1 && i < op_min(n, (uint32_t)SAFEPOINTS_MAX); i++) {
		struct op_reader r = op_reader_of(entry, size);

		if (!op_remote_read(e->rt->memory, table + SAFEPOINTS_HEADER + i * size, entry,
				    size))
			return;

		/* The last two are stored plus 1. */
		uint64_t call = op_read_uint(&r, pc),
			 lazy = op_read_uint(&r, index) - 1 - e->n_eager;

		if (lazy < e->n_lazy && op_read_uint(&r, pc) - 1 == offset_of_lazy(e, lazy))
			e->returns[lazy] = (uint32_t)call;
	}
}

/* Makes an inlining of each frame but the first, and returns the position of the last. */
static struct op_v8_position place_frames(const struct code_exits *e, struct op_v8_draft *draft,
					  const struct op_v8_translated_frame *frames, size_t n)
{
	struct op_runtime *rt = e->rt;
	uint64_t literals = op_v8_element(rt, e->code->data, op_v8_layout(rt)->deopt.literals);
	struct op_v8_position at = unknown;

	for (size_t i = 0; i < n; i++) {
		struct op_v8_clues clues = { .shared = op_v8_weak_element(rt, literals,
									  frames[i].shared) };
		const struct op_v8_unit *source = op_v8_bytecode_unit(
			rt, op_v8_bytecode_in(rt, op_v8_field(rt, clues.shared, OP_V8_SHARED_DATA)),
			&clues);

		if (!source || draft->inlinings.n >= INLININGS_MAX ||
		    (i &&
		     op_failed(op_vec_push(&draft->inlinings,
					   (struct op_v8_inlining){ .function = source->function,
								    .call_line = at.line,
								    .caller = at.inlining }))))
			return unknown;
		at = op_v8_position_at(source->positions, source->n_positions,
				       frames[i].bytecode_offset);
		at.inlining = i ? (uint32_t)draft->inlinings.n : 0;
	}
	return at;
}

/*
 * Maglev in node 23 and 24 keeps no positions. Its translations still give those of the calls that may run
 * JavaScript, and the rest of its code counts as the outer function's.
 */
static bool add_calls(const struct code_exits *e, struct op_v8_draft *draft)
{
	struct op_reader translations =
		op_v8_draft_table(e->rt, draft, op_v8_element(e->rt, e->code->data, TRANSLATIONS));
	struct op_v8_translated_frame frames[OP_V8_TRANSLATED_MAX];
	uint32_t last = 0;

	for (uint64_t i = 0; i < e->n_lazy; i++) {
		if (e->returns[i] <= last)
			continue;
		last = e->returns[i];

		size_t n = op_v8_translate(op_v8_layout(e->rt)->version.operands, translations,
					   field_of_lazy(e, i, EXIT_TRANSLATION), frames);

		if (!op_v8_draft_position(draft, place_frames(e, draft, frames, n), last - 1) ||
		    !op_v8_draft_position(draft, (struct op_v8_position){ 0 }, last))
			return false;
	}
	return !translations.failed;
}

static bool add_exits(const struct code_exits *e, struct op_v8_draft *draft)
{
	while (draft->positions.n && draft->positions.v[draft->positions.n - 1].offset >= e->start)
		draft->positions.n--;

	size_t n = draft->positions.n;

	/* An eager exit leaves the whole frame, so its time is that of the outer function. */
	if (e->n_eager && !op_v8_draft_position(draft, (struct op_v8_position){ 0 }, e->start))
		return false;
	/* A return address is looked up less one. */
	for (uint64_t i = 0; i < e->n_lazy; i++)
		if (!op_v8_draft_position(draft,
					  e->returns[i] ? op_v8_position_at(draft->positions.v, n,
									    e->returns[i] - 1) :
							  unknown,
					  offset_of_lazy(e, i) - 1))
			return false;
	return true;
}

bool op_v8_draft_exits(struct op_runtime *rt, struct op_v8_draft *draft,
		       const struct op_v8_code *code)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	bool is_maglev = code->kind == layout->baseline_kind + 1;
	struct code_exits e = { .rt = rt, .code = code };

	e.start = number_at(&e, EXITS_START);
	e.n_eager = number_at(&e, N_EAGER_EXITS);
	e.n_lazy = number_at(&e, N_LAZY_EXITS);
	if (!draft->positions.n && !(is_maglev && layout->version.operands))
		return op_v8_draft_position(draft, unknown, 0);
	if (!e.start || e.start >= code->size)
		return true;

	op_auto_free uint32_t *returns =
		e.n_lazy <= EXITS_MAX ? calloc(e.n_lazy + 1, sizeof(*returns)) : NULL;

	e.returns = returns;
	if (!returns)
		return op_v8_draft_position(draft, unknown, draft->positions.n ? e.start : 0);
	if (is_maglev)
		read_safepoints(&e);
	for (uint64_t i = 0; i < e.n_lazy; i++) {
		if (!is_maglev)
			returns[i] = (uint32_t)field_of_lazy(&e, i, EXIT_PC);
		if (returns[i] > e.start)
			returns[i] = 0;
	}
	return (draft->positions.n || add_calls(&e, draft)) && add_exits(&e, draft);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The cells of one branch and group form a run. Slices come in the order of time and not of runs,
 * and may be millions. So they are read twice: to measure each run, and to write it in its place.
 */
#include "utils/opreport/page/cells.h"

#include "libop/base/search.h"
#include "libop/query/slices.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/packed.h"

struct cell_run {
	uint32_t position, group; /* the position is that of its branch in the tree's order */
	uint32_t n_cells;
	uint32_t at; /* the bytes so far; while writing, counted from the start of all the runs */
	uint32_t last_bin, bin;
	uint64_t value, count, peak; /* of the cell that is still open, in @bin */
};

struct cell_writer {
	const struct op_calltree *tree;
	struct op_slices slices[OP_SIDES];
	struct op_table runs;
	OP_VEC(uint32_t) run_of[OP_SIDES]; /* by entry */
	bool has_waits;
	struct op_grid grid;
	uint64_t first;
	char *out; /* NULL while measuring */
};

static void writer_deinit(struct cell_writer *w)
{
	for (int side = 0; side < OP_SIDES; side++) {
		op_slices_deinit(&w->slices[side]);
		op_vec_deinit(&w->run_of[side]);
	}
	op_table_deinit(&w->runs);
}

static bool is_wait(const struct op_result *result, const struct op_result_entry *entry)
{
	const struct op_profile *profile = &result->profile;

	return profile->events.v[op_context_at(profile, entry->context)->event].kind ==
	       OP_EVENT_OFF_CPU;
}

static op_must_check struct op_error *list_runs(struct cell_writer *w,
						const struct op_page_groups *groups)
{
	const struct op_calltree *tree = w->tree;
	op_auto_vec OP_VEC(uint32_t) positions = { 0 };

	OP_TRY(op_vec_resize(&positions, tree->order.n));
	for (uint32_t i = 0; i < positions.n; i++)
		positions.v[tree->order.v[i]] = i;
	for (enum op_side side = 0; side < OP_SIDES && tree->sides[side]; side++) {
		const struct op_result *result = tree->sides[side];

		OP_TRY(op_slices_init(&w->slices[side], result));
		OP_TRY(op_vec_resize(&w->run_of[side], result->entries.n));
		for (size_t i = 0; i < result->entries.n; i++) {
			const struct op_result_entry *entry = &result->entries.v[i];
			struct cell_run run = { .position = positions.v[tree->leaves[side].v[i]],
						.group = op_page_group(groups, side, entry) };

			OP_TRY(op_table_intern(&w->runs, &run, &w->run_of[side].v[i]));
			w->has_waits |= is_wait(result, entry);
		}
	}
	return NULL;
}

static void emit(struct cell_writer *w, struct cell_run *run, uint64_t number)
{
	run->at += (uint32_t)op_pack(w->out ? w->out + run->at : NULL, number);
}

static void close_cell(struct cell_writer *w, struct cell_run *run)
{
	if (!run->value && !run->count)
		return;
	emit(w, run, op_packed_step(run->last_bin, run->bin));
	emit(w, run, run->value);
	if (w->has_waits) {
		emit(w, run, run->count);
		emit(w, run, (run->peak + OP_NS_PER_US / 2) / OP_NS_PER_US);
	}
	run->n_cells++;
	run->last_bin = run->bin;
	run->value = run->count = run->peak = 0;
}

static void add_slices(struct cell_writer *w, enum op_side side)
{
	const struct op_result *result = w->tree->sides[side];
	struct op_slices *slices = &w->slices[side];
	uint64_t step = side == OP_SIDE_NEW ? w->grid.step : 0;
	struct op_slice slice;

	for (op_slices_rewind(slices); op_slices_next(slices, &slice);) {
		struct cell_run *run =
			op_table_at(&w->runs, w->run_of[side].v[slice.entry - result->entries.v]);
		uint32_t bin = step ? (uint32_t)((slice.time - w->first) / step) : 0;

		if (bin != run->bin)
			close_cell(w, run);
		run->bin = bin;
		run->value += slice.value;
		if (w->has_waits && is_wait(result, slice.entry)) {
			run->count += slice.count;
			run->peak = op_max(run->peak, slice.peak);
		}
	}
}

static void add_cells(struct cell_writer *w)
{
	op_table_each(struct cell_run, run, &w->runs)
		run->n_cells = run->last_bin = 0;
	for (enum op_side side = 0; side < OP_SIDES && w->tree->sides[side]; side++)
		add_slices(w, side);
	op_table_each(struct cell_run, run, &w->runs)
		close_cell(w, run);
}

/* Returns the bytes that the cells take in the current grid. */
static size_t measure(struct cell_writer *w)
{
	size_t bytes = 0;

	w->first = op_grid_floor(w->grid, op_result_first_time(w->tree->sides[OP_SIDE_NEW]));
	op_table_each(struct cell_run, run, &w->runs)
		run->at = 0;
	add_cells(w);
	op_table_each(const struct cell_run, run, &w->runs)
		bytes += run->at;
	return bytes;
}

OP_DEFINE_ORDER(compare_runs, struct cell_run *, op_cmp((*a)->position, (*b)->position))

/* Writes the head of each run, and leaves room after it for the cells. */
static op_must_check struct op_error *lay_out(struct cell_writer *w, struct op_buffer *b)
{
	op_auto_vec OP_VEC(struct cell_run *) sorted = { 0 };
	size_t start = b->size;
	uint32_t position = 0;

	op_table_each(struct cell_run, run, &w->runs)
		if (run->n_cells)
			OP_TRY(op_vec_push(&sorted, run));
	op_vec_sort(&sorted, compare_runs);
	op_vec_each(it, &sorted) {
		struct cell_run *run = *it;
		size_t bytes = run->at;

		op_put_packed(b, run->position - position);
		op_put_packed(b, run->group);
		op_put_packed(b, run->n_cells);
		position = run->position;
		run->at = (uint32_t)(b->size - start);
		OP_TRY_ALLOC(op_buffer_extend(b, bytes));
	}
	OP_TRY(op_buffer_error(b));
	w->out = b->data + start;
	return NULL;
}

struct op_error *op_page_put_cells(struct op_buffer *b, const struct op_calltree *tree,
				   const struct op_page_groups *groups, size_t room)
{
	const struct op_result *result = tree->sides[OP_SIDE_NEW];
	op_cleanup(writer_deinit) struct cell_writer w = {
		.tree = tree,
		.runs = OP_TABLE_INIT(struct cell_run, offsetof(struct cell_run, n_cells)),
		.grid = op_result_grid(result),
	};
	uint64_t last = result->profile.series.last;

	OP_TRY(list_runs(&w, groups));
	/* A bin's number has 32 bits, and a clock can jump by years. */
	if (w.grid.step)
		w.grid.step = op_round_step(
			op_max(w.grid.step, (last - op_result_first_time(result)) >> 30));
	while (measure(&w) > room && w.grid.step && w.grid.step < OP_STEP_MAX &&
	       w.first + w.grid.step <= last)
		w.grid.step = op_round_step(w.grid.step + 1);
	op_json_number(b, "first_ms", w.first / OP_NS_PER_MS);
	op_json_number(b, "step_ms", w.grid.step / OP_NS_PER_MS);
	op_json_bool(b, "has_waits", w.has_waits);
	op_put_text(b, ",\"cells\":\"");
	OP_TRY(lay_out(&w, b));
	add_cells(&w);
	op_put_text(b, "\"");
	return NULL;
}

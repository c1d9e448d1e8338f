// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/load.h"

#include "libop/base/search.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/packed.h"

#define CELLS_MAX 80000

struct load_cell {
	uint64_t group, time;
	uint64_t value, ns;
};

/* Gives up, with too many cells, if the bins of @grid can still be made longer. */
static op_must_check struct op_error *sum_cells(struct op_table *cells, struct op_slices *slices,
						const struct op_page_groups *groups,
						struct op_grid grid)
{
	size_t most = grid.step && grid.step < OP_STEP_MAX ? CELLS_MAX + groups->table.n : SIZE_MAX;
	struct op_slice slice;

	op_table_clear(cells);
	for (op_slices_rewind(slices); op_slices_next(slices, &slice);) {
		struct load_cell key = { .group = op_page_group(groups, OP_SIDE_NEW, slice.entry),
					 .time = op_grid_floor(grid, slice.time) };
		struct load_cell *cell = op_table_put(cells, &key, NULL);

		OP_TRY_ALLOC(cell);
		cell->value += slice.value;
		cell->ns += slice.ns;
		if (cells->n > most)
			return op_error_new(E2BIG, NULL, "too many bins");
	}
	return NULL;
}

OP_DEFINE_ORDER(compare_cells, struct load_cell,
		op_cmp(a->group, b->group) ?: op_cmp(a->time, b->time))

struct op_error *op_page_put_load(struct op_buffer *b, struct op_slices *slices,
				  const struct op_page_groups *groups)
{
	op_cleanup(op_table_deinit) struct op_table cells =
		OP_TABLE_INIT(struct load_cell, offsetof(struct load_cell, value));
	struct op_grid grid = op_result_grid(slices->result);
	uint64_t first = op_grid_floor(grid, op_result_first_time(slices->result));
	uint64_t group = 0, bin = 0;
	struct op_error *err;

	while ((err = sum_cells(&cells, slices, groups, grid)) && err->code == E2BIG) {
		op_error_destroy(err);
		grid.step = op_round_step(grid.step + 1);
		first = op_grid_floor(grid, first);
	}
	OP_TRY(err);
	if (cells.n)
		qsort(cells.entries, cells.n, sizeof(struct load_cell), compare_cells);
	op_json_open(b, "load", "{");
	op_json_number(b, "first_ms", first / OP_NS_PER_MS);
	op_json_number(b, "step_ms", grid.step / OP_NS_PER_MS);
	op_put_text(b, ",\"cells\":\"");
	op_table_each(const struct load_cell, cell, &cells) {
		uint64_t next = grid.step ? (cell->time - first) / grid.step : 0;

		op_put_packed(b, cell->group - group);
		op_put_packed(b, op_packed_step(bin, next));
		op_put_packed(b, cell->value);
		op_put_packed(b, cell->ns / OP_NS_PER_US);
		group = cell->group;
		bin = next;
	}
	op_put_text(b, "\"}");
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/rows.h"

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/query/identity.h"
#include "libop/query/tally.h"

/* Maps a key to its row. The keys are pooled strings or symbols, compared by address. */
struct row_slot {
	const void *app, *image, *symbol;
	struct op_row *row;
};

struct function_slot {
	struct op_function_key function;
	const char *app;
	const struct op_symbol *copy; /* NULL unless copies of the code are kept apart */
	struct op_row *row;
};

#define SLOTS(type) OP_TABLE_INIT(struct type, offsetof(struct type, row))

void *op_rows_alloc(struct op_rows *rows, size_t n, size_t size)
{
	void *block = op_vec_reserve(&rows->blocks, 1) ? calloc(n ?: 1, size) : NULL;

	if (block)
		rows->blocks.v[rows->blocks.n++] = block;
	return block;
}

void op_rows_deinit(struct op_rows *rows)
{
	op_vec_each(block, &rows->blocks)
		free(*block);
	op_vec_deinit(&rows->blocks);
	op_vec_deinit(rows);
}

static void tally_deinit(struct op_tally *tally)
{
	op_table_deinit(&tally->by_symbol);
	op_table_deinit(&tally->by_function);
	op_strings_deinit(&tally->names);
}

static struct op_tally tally_of(const struct op_result *result, uint32_t flags,
				struct op_rows *rows)
{
	return (struct op_tally){ .rows = rows,
				  .flags = flags,
				  .n_columns = result->columns.n,
				  .side = result,
				  .by_symbol = SLOTS(row_slot),
				  .by_function = SLOTS(function_slot) };
}

/* Allocates a row together with its arrays of values. An excluded symbol's row is not listed. */
static op_must_check struct op_error *new_row(struct op_tally *tally, struct op_row model,
					      struct op_row **out)
{
	size_t n = tally->n_columns;
	bool inclusive = tally->flags & OP_ROWS_INCLUSIVE,
	     compared = tally->flags & OP_ROWS_COMPARED;
	size_t arrays = (size_t)(1 + inclusive) * (1 + compared);
	struct op_row *row =
		op_rows_alloc(tally->rows, 1, sizeof(*row) + arrays * n * sizeof(uint64_t));

	OP_TRY_ALLOC(row);
	*row = model;
	row->n_columns = n;
	row->self = (uint64_t *)(row + 1);
	row->total = inclusive ? row->self + n : NULL;
	row->old_self = compared ? row->self + arrays / 2 * n : NULL;
	row->old_total = compared && inclusive ? row->old_self + n : NULL;
	*out = row;
	if (model.symbol && model.symbol->flags & OP_SYMBOL_EXCLUDED)
		return NULL;
	return op_vec_push(tally->rows, row);
}

/* Finds the row of the function that @model's symbol stands for. */
static op_must_check struct op_error *function_row(struct op_tally *tally,
						   const struct op_row *model, struct op_row **row)
{
	const struct op_result_image *image = model->image;
	struct function_slot key = { .function = op_function_key(model->symbol, model->app),
				     .app = tally->flags & OP_ROWS_ALL_APPS ? NULL : model->app };

	if (tally->flags & OP_ROWS_COMPARED) {
		const char *app = model->app == image->name ? image->ident->path : model->app;

		OP_TRY(op_function_match_key(model->symbol, &tally->names, &key.function));
		key.app = op_strings_add(&tally->names, op_basename(app));
		OP_TRY_ALLOC(key.app);
	} else if (tally->flags & OP_ROWS_ADDRESSES && !(tally->flags & OP_ROWS_ALL_COPIES)) {
		key.copy = model->symbol;
	}

	struct function_slot *slot = op_table_put(&tally->by_function, &key, NULL);

	OP_TRY_ALLOC(slot);
	if (!slot->row)
		OP_TRY(new_row(tally, *model, &slot->row));
	*row = slot->row;
	return NULL;
}

struct op_error *op_tally_row(struct op_tally *tally, uint32_t context, uint32_t symbol,
			      struct op_row **row)
{
	struct op_row model = { .symbol = &tally->side->symbols.v[symbol] };

	model.image = model.symbol->image;
	model.app = op_result_owner(tally->side, context, model.image);

	struct row_slot *slot =
		op_table_put(&tally->by_symbol,
			     &(struct row_slot){ .app = model.app, .symbol = model.symbol }, NULL);

	OP_TRY_ALLOC(slot);
	if (!slot->row)
		OP_TRY(function_row(tally, &model, &slot->row));
	*row = slot->row;
	return NULL;
}

static op_must_check struct op_error *sum_up(struct op_tally *tally)
{
	struct op_rows *rows = tally->rows;

	rows->totals = op_rows_alloc(rows, tally->n_columns, sizeof(uint64_t));
	OP_TRY_ALLOC(rows->totals);
	op_vec_each(row, rows)
		for (size_t i = 0; i < tally->n_columns; i++)
			rows->totals[i] += (*row)->self[i];
	return NULL;
}

enum row_grouping {
	BY_APP,
	BY_PROGRAM,
	BY_IMAGE
};

static op_must_check struct op_error *sum_by_owner(const struct op_result *result,
						   enum row_grouping by, struct op_rows *rows)
{
	op_cleanup(tally_deinit) struct op_tally tally = tally_of(result, 0, rows);
	op_cleanup(op_table_deinit) struct op_table slots = SLOTS(row_slot);

	op_vec_each(entry, &result->entries) {
		const struct op_result_image *image = op_result_site_image(result, entry->site);
		const char *app = by == BY_PROGRAM ?
					  op_context_at(&result->profile, entry->context)->app :
					  op_result_owner(result, entry->context, image);
		struct op_row model = { .app = app, .image = by == BY_IMAGE ? image : NULL };
		struct row_slot key = { .app = model.app,
					.image = by == BY_IMAGE ? image->name : NULL };
		struct row_slot *slot = op_table_put(&slots, &key, NULL);

		OP_TRY_ALLOC(slot);
		if (!slot->row)
			OP_TRY(new_row(&tally, model, &slot->row));
		slot->row->self[entry->column] += entry->value;
	}
	return sum_up(&tally);
}

struct op_error *op_rows_by_app(const struct op_result *result, struct op_rows *rows)
{
	return sum_by_owner(result, BY_APP, rows);
}

struct op_error *op_rows_by_program(const struct op_result *result, struct op_rows *rows)
{
	return sum_by_owner(result, BY_PROGRAM, rows);
}

struct op_error *op_rows_by_image(const struct op_result *result, struct op_rows *rows)
{
	return sum_by_owner(result, BY_IMAGE, rows);
}

struct address_hit {
	struct op_row *row;
	uint64_t offset;
	const struct op_result_entry *entry;
};

OP_DEFINE_ORDER(compare_hits, struct address_hit,
		op_cmp((uintptr_t)a->row, (uintptr_t)b->row) ?: op_cmp(a->offset, b->offset))

static bool is_charged_call(const struct op_result *result, uint32_t site)
{
	return site < result->charged_calls.n && result->charged_calls.v[site];
}

/* Fills in a row's addresses from @hits, which all belong to it and are sorted by offset. */
static op_must_check struct op_error *list_addresses(struct op_tally *tally,
						     const struct address_hit *hits, size_t n)
{
	struct op_row *row = hits->row;
	size_t distinct = 1;

	for (size_t i = 1; i < n; i++)
		distinct += hits[i].offset != hits[i - 1].offset;

	uint64_t *values = op_rows_alloc(tally->rows, distinct, tally->n_columns * sizeof(*values));

	row->addresses = op_rows_alloc(tally->rows, distinct, sizeof(*row->addresses));
	OP_TRY_ALLOC(values && row->addresses);
	for (size_t i = 0; i < n; i++) {
		const struct op_result_entry *entry = hits[i].entry;

		if (!i || hits[i].offset != hits[i - 1].offset) {
			row->addresses[row->n_addresses++] =
				(struct op_address){ .offset = hits[i].offset,
						     .site = entry->shown_site,
						     .is_folded = entry->shown_site != entry->site,
						     .is_call = is_charged_call(tally->side,
										entry->shown_site),
						     .self = values };
			values += tally->n_columns;
		}
		row->addresses[row->n_addresses - 1].self[entry->column] += entry->value;
	}
	return NULL;
}

/* A runtime's function has another number in each run, so its lines stand for its offsets. */
static uint64_t shown_offset(const struct op_result *result, const struct op_result_entry *entry)
{
	uint64_t offset = op_site_at(&result->profile, entry->shown_site)->offset;

	return result->symbols.v[entry->symbol].flags & OP_SYMBOL_RUNTIME ?
		       op_runtime_line(offset) :
		       offset;
}

static op_must_check struct op_error *add_entries(struct op_tally *tally)
{
	const struct op_result *side = tally->side;
	op_auto_vec OP_VEC(struct address_hit) hits = { 0 };

	op_vec_each(entry, &side->entries) {
		bool innermost = tally->flags & OP_ROWS_CALLS && entry->frame != OP_NONE;
		struct address_hit hit = { .offset = shown_offset(side, entry), .entry = entry };

		OP_TRY(op_tally_row(tally, entry->context,
				    innermost ? op_frame_at(side, entry->frame)->symbol :
						entry->symbol,
				    &hit.row));
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an old side is compared. */
		(tally->old ? hit.row->old_self : hit.row->self)[entry->column] += entry->value;
		if (tally->flags & OP_ROWS_ADDRESSES && !tally->old)
			OP_TRY(op_vec_push(&hits, hit));
	}
	op_vec_sort(&hits, compare_hits);
	for (size_t first = 0, end = 0; first < hits.n; first = end) {
		while (end < hits.n && hits.v[end].row == hits.v[first].row)
			end++;
		OP_TRY(list_addresses(tally, hits.v + first, end - first));
	}
	return tally->flags & (OP_ROWS_INCLUSIVE | OP_ROWS_CALLS) ? op_tally_calls(tally) : NULL;
}

struct op_error *op_rows_by_symbol(const struct op_result *result, uint32_t flags,
				   struct op_rows *rows)
{
	op_cleanup(tally_deinit) struct op_tally tally = tally_of(result, flags, rows);

	OP_TRY(add_entries(&tally));
	if (flags & OP_ROWS_COMPARED && result->old) {
		tally.side = result->old;
		tally.old = true;
		OP_TRY(add_entries(&tally));
	}
	return sum_up(&tally);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/rows.h"

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/query/tally.h"

/* Maps a key to its row. The keys are pooled strings or symbols, compared by address. */
struct row_slot {
	const void *app, *image, *symbol;
	struct op_row *row;
};

#define SLOTS OP_TABLE_INIT(struct row_slot, offsetof(struct row_slot, row))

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
	op_table_deinit(&tally->by_name);
	op_strings_deinit(&tally->names);
}

static struct op_tally tally_of(const struct op_result *result, uint32_t flags,
				struct op_rows *rows)
{
	return (struct op_tally){ .rows = rows,
				  .flags = flags,
				  .n_columns = result->columns.n,
				  .side = result,
				  .by_symbol = SLOTS,
				  .by_name = SLOTS };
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
	row->self = (uint64_t *)(row + 1);
	row->total = inclusive ? row->self + n : NULL;
	row->old_self = compared ? row->self + arrays / 2 * n : NULL;
	row->old_total = compared && inclusive ? row->old_self + n : NULL;
	*out = row;
	if (model.symbol && model.symbol->flags & OP_SYMBOL_EXCLUDED)
		return NULL;
	return op_vec_push(tally->rows, row);
}

/* Finds a row by name, for symbols that share one, such as the two sides of a comparison. */
static op_must_check struct op_error *shared_row(struct op_tally *tally, const struct op_row *model,
						 struct op_row **row)
{
	const struct op_symbol *symbol = model->symbol;
	const struct op_result_image *image = model->image;
	struct row_slot key = { .app = model->app, .image = image->name, .symbol = symbol->name };

	if (tally->flags & OP_ROWS_COMPARED) {
		const char *app = model->app == image->name ? image->ident->path : model->app;

		key.app = op_strings_add(&tally->names, op_basename(app));
		key.image = op_strings_add(&tally->names, op_basename(image->ident->path));
		key.symbol = symbol->name == image->name ?
				     key.image :
				     op_strings_add(&tally->names, symbol->name);
	}

	OP_TRY_ALLOC(key.app && key.image && key.symbol);

	struct row_slot *slot = op_table_put(&tally->by_name, &key, NULL);

	OP_TRY_ALLOC(slot);
	if (!slot->row)
		OP_TRY(new_row(tally, *model, &slot->row));
	*row = slot->row;
	return NULL;
}

/*
 * Whether several symbols may stand for this function. An inlined function has a symbol for each
 * copy, and kernel or JIT code has one for each boot, module load or process.
 */
static bool is_shared(const struct op_tally *tally, const struct op_symbol *symbol)
{
	const struct op_ident *ident = symbol->image->ident;

	if (tally->flags & OP_ROWS_COMPARED)
		return true;
	if (tally->flags & OP_ROWS_ADDRESSES)
		return false;
	return symbol->flags & OP_SYMBOL_INLINED || ident->id_kind == OP_ID_INSTANCE ||
	       ident->instance;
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
		OP_TRY(is_shared(tally, model.symbol) ? shared_row(tally, &model, &slot->row) :
							new_row(tally, model, &slot->row));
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

	op_vec_each(entry, &result->entries) {
		const struct op_result_image *image = op_result_site_image(result, entry->site);
		const char *app = by == BY_PROGRAM ?
					  op_context_at(&result->profile, entry->context)->app :
					  op_result_owner(result, entry->context, image);
		struct op_row model = { .app = app, .image = by == BY_IMAGE ? image : NULL };
		struct row_slot key = { .app = model.app,
					.image = by == BY_IMAGE ? image->name : NULL };
		struct row_slot *slot = op_table_put(&tally.by_name, &key, NULL);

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
			row->addresses[row->n_addresses++] = (struct op_address){
				.offset = hits[i].offset, .site = entry->site, .self = values
			};
			values += tally->n_columns;
		}
		row->addresses[row->n_addresses - 1].self[entry->column] += entry->value;
	}
	return NULL;
}

static op_must_check struct op_error *add_entries(struct op_tally *tally)
{
	const struct op_result *side = tally->side;
	op_auto_vec OP_VEC(struct address_hit) hits = { 0 };

	op_vec_each(entry, &side->entries) {
		bool innermost = tally->flags & OP_ROWS_CALLS && entry->frame != OP_NONE;
		struct address_hit hit = { .offset =
						   op_site_at(&side->profile, entry->site)->offset,
					   .entry = entry };

		OP_TRY(op_tally_row(tally, entry->context,
				    innermost ? op_frame_at(side, entry->frame)->symbol :
						entry->symbol,
				    &hit.row));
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

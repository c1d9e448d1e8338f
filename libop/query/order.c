// SPDX-License-Identifier: GPL-2.0-or-later
/* Sorts rows by the keys of --sort. */
#include "libop/base/text.h"
#include "libop/query/tally.h"

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_paths(const char *a, const char *b, bool full)
{
	return (full || a == b ? 0 : strcmp(op_basename(a), op_basename(b))) ?: compare_text(a, b);
}

/* A row that is only on the old side of a comparison is shown, and sorted, by its count there. */
static uint64_t sorting_count(const struct op_row *row)
{
	return row->self[0] ?: row->old_self ? row->old_self[0] : 0;
}

static uint64_t sorting_total(const struct op_row *row)
{
	return row->total[0] ?: row->old_total ? row->old_total[0] : 0;
}

static int compare_by(enum op_sort_key key, const struct op_row *a, const struct op_row *b,
		      bool full)
{
	static const struct op_symbol none;
	const struct op_symbol *x = a->symbol ?: &none, *y = b->symbol ?: &none;

	switch (key) {
	case OP_SORT_SAMPLE:
		return op_cmp(sorting_count(b), sorting_count(a));
	case OP_SORT_IMAGE:
		if (!a->image || !b->image)
			return 0;
		return compare_paths(a->image->name, b->image->name, full) ?:
			       compare_text(x->place, y->place);
	case OP_SORT_APP:
		return compare_paths(a->app, b->app, full);
	case OP_SORT_SYMBOL:
		return compare_text(x->name, y->name);
	case OP_SORT_DEBUG:
		return compare_text(x->file, y->file) ?: op_cmp(x->line, y->line);
	default:
		return op_cmp(x->vaddr, y->vaddr);
	}
}

int op_compare_row_names(const struct op_row *a, const struct op_row *b)
{
	int order = 0;

	for (enum op_sort_key key = OP_SORT_IMAGE; !order && key < OP_SORT_KEYS; key++)
		order = compare_by(key, a, b, false);
	return order;
}

static int compare_rows(const void *left, const void *right, void *data)
{
	const struct op_order *order = data;
	const struct op_row *a = *(struct op_row *const *)(order->reverse ? right : left);
	const struct op_row *b = *(struct op_row *const *)(order->reverse ? left : right);
	int result = 0;

	for (size_t i = 0; !result && i <= order->n; i++) {
		enum op_sort_key key = i < order->n ? order->keys[i] : OP_SORT_SAMPLE;

		if (key == OP_SORT_SAMPLE && order->inclusive && a->total)
			result = op_cmp(sorting_total(b), sorting_total(a));
		result = result ?: compare_by(key, a, b, order->full_names);
	}
	return result ?: op_compare_row_names(a, b);
}

size_t op_self_position(const struct op_row *row)
{
	size_t position = 0;

	while (position < row->n_callees && row->callees[position].value[0] >= row->self[0])
		position++;
	return position;
}

void op_rows_sort(struct op_rows *rows, const struct op_order *order)
{
	if (rows->n > 1)
		qsort_r(rows->v, rows->n, op_vec_stride(rows), compare_rows, (void *)order);
}

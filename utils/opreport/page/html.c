// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --format=html: the files of utils/opreport/page, with the profile that model.js reads. */
#include <stddef.h>
#include <string.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/code.h"
#include "utils/opreport/report.h"

extern const unsigned char op_html_page[], op_html_style[], op_html_script[];

#define BINS_MAX 400

/* The samples with the same branch, group and time bin: the smallest unit that the page shows. */
struct page_cell {
	uint32_t position; /* the position of its branch in the tree's order */
	uint32_t group, bin;
	uint32_t unused;
	uint64_t value;
};

/* The page can filter by application, by column and by the side of a comparison. */
struct page_group {
	const char *app;
	uint32_t column, side;
};

struct page_writer {
	const struct op_result *result;
	struct op_calltree tree;
	struct op_table images, groups, cells;
	uint64_t start, step; /* the start of the timeline and the width of a bin, in nanoseconds */
	struct op_buffer b;
};

static void writer_deinit(struct page_writer *w)
{
	op_calltree_deinit(&w->tree);
	op_table_deinit(&w->images);
	op_table_deinit(&w->groups);
	op_table_deinit(&w->cells);
	op_buffer_deinit(&w->b);
}

/* Encodes a number as base64url digits of five bits, lowest first. Bit 5 means that more follow. */
static void put_packed(struct op_buffer *b, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

	do {
		op_put_bytes(b, &digits[(number & 31) | (number > 31 ? 32 : 0)], 1);
	} while (number >>= 5);
}

static void choose_bins(struct page_writer *w)
{
	const struct op_profile *profile = &w->result->profile;
	uint64_t last = 0, tick = profile->tick ?: 1;

	w->start = UINT64_MAX;
	op_vec_each(entry, &w->result->entries) {
		w->start = op_min(w->start, op_sample_at(profile, entry->sample)->time);
		last = op_max(last, op_sample_at(profile, entry->sample)->time);
	}
	w->start = op_min(w->start, last);
	w->step = ((last - w->start) / tick / BINS_MAX + 1) * tick;
}

static op_must_check struct op_error *fill_cells(struct page_writer *w, enum op_side side,
						 const uint32_t *positions)
{
	const struct op_result *result = w->tree.sides[side];

	for (size_t i = 0; result && i < result->entries.n; i++) {
		const struct op_result_entry *entry = &result->entries.v[i];
		const char *app = op_context_at(&result->profile, entry->context)->app;
		struct page_group group = { .app = op_calltree_label(&w->tree, app),
					    .column = entry->column,
					    .side = side };
		struct page_cell key = { .position = positions[w->tree.leaves[side].v[i]] }, *cell;

		if (side == OP_SIDE_NEW)
			key.bin = (uint32_t)((op_sample_at(&result->profile, entry->sample)->time -
					      w->start) /
					     w->step);
		OP_TRY(group.app ? op_table_intern(&w->groups, &group, &key.group) :
				   op_error_nomem());
		cell = op_table_put(&w->cells, &key, NULL);
		OP_TRY_ALLOC(cell);
		cell->value += entry->value;
	}
	return NULL;
}

OP_DEFINE_ORDER(compare_cells, struct page_cell, op_cmp(a->position, b->position))

static op_must_check struct op_error *put_samples(struct page_writer *w)
{
	op_auto_vec OP_VEC(uint32_t) positions = { 0 };
	struct op_buffer *b = &w->b;

	OP_TRY(op_vec_resize(&positions, w->tree.order.n));
	for (uint32_t i = 0; i < positions.n; i++)
		positions.v[w->tree.order.v[i]] = i;
	choose_bins(w);
	OP_TRY(fill_cells(w, OP_SIDE_NEW, positions.v));
	OP_TRY(fill_cells(w, OP_SIDE_OLD, positions.v));
	op_json_number(b, "first_ms", w->start / OP_NS_PER_MS);
	op_json_number(b, "step_ms", w->step / OP_NS_PER_MS);
	op_json_open(b, "groups", "[");
	op_table_each(const struct page_group, group, &w->groups) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "app", group->app);
		op_json_number(b, "event", group->column);
		op_json_number(b, "side", group->side);
		op_put_text(b, "}");
	}
	op_put_text(b, "],\"samples\":\"");

	struct page_cell *cells = w->cells.entries;

	if (cells)
		qsort(cells, w->cells.n, sizeof(*cells), compare_cells);
	for (uint32_t i = 0; cells && i < w->cells.n; i++) {
		put_packed(b, cells[i].position - (i ? cells[i - 1].position : 0));
		put_packed(b, cells[i].group);
		put_packed(b, cells[i].bin);
		put_packed(b, cells[i].value);
	}
	op_put_text(b, "\"");
	return NULL;
}

/*
 * Encodes the tree in preorder. Each branch is two numbers: how many levels to go up from a child
 * of the previous branch, and its function.
 */
static void put_branches(struct page_writer *w)
{
	uint32_t next = 0;

	op_put_text(&w->b, ",\"branches\":\"");
	op_vec_each(branch, &w->tree.order) {
		put_packed(&w->b, next - w->tree.depths.v[*branch]);
		put_packed(&w->b, op_branch_at(&w->tree, *branch)->function);
		next = w->tree.depths.v[*branch] + 1;
	}
	op_put_text(&w->b, "\"");
}

static op_must_check struct op_error *put_pairs(struct page_writer *w)
{
	uint32_t caller, callee;

	op_put_text(&w->b, ",\"pairs\":\"");
	op_vec_each(pair, &w->result->pairs) {
		OP_TRY(op_calltree_pair(&w->tree, pair, &caller, &callee));
		put_packed(&w->b, caller);
		put_packed(&w->b, callee);
		put_packed(&w->b, pair->column);
		put_packed(&w->b, pair->value);
	}
	op_put_text(&w->b, "\"");
	return NULL;
}

static op_must_check struct op_error *put_functions(struct page_writer *w)
{
	struct op_buffer *b = &w->b;
	uint32_t image;

	op_json_open(b, "names", "[");
	for (uint32_t i = 0; i < w->tree.functions.n; i++)
		op_json_text(b, NULL, op_function_at(&w->tree, i)->name);
	op_put_text(b, "],\"image_of\":\"");
	op_table_each(const struct op_callee, function, &w->tree.functions) {
		const struct op_symbol *symbol = function->symbol;
		const char *key[] = { function->image ?: "", symbol ? op_symbol_language(symbol) ?:
								      op_symbol_kind(symbol) :
								      "thread" };

		OP_TRY(op_table_intern(&w->images, key, &image));
		put_packed(b, image);
	}
	op_put_text(b, "\",\"images\":[");
	op_table_each(const char *, key, &w->images) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "name", key[0]);
		op_json_text(b, "kind", key[1]);
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
	return NULL;
}

static op_must_check struct op_error *put_data(struct page_writer *w)
{
	op_put_text(&w->b, "{");
	op_json_profile(&w->b, w->result);
	put_branches(w);
	OP_TRY(put_samples(w));
	OP_TRY(put_pairs(w));
	OP_TRY(op_html_put_code(&w->b, &w->tree));
	OP_TRY(put_functions(w));
	op_put_text(&w->b, "}");
	return NULL;
}

/* Copies the page's template up to @mark, and skips the mark. */
static void put_until(struct op_buffer *b, const char **page, const char *mark)
{
	const char *found = strstr(*page, mark);

	op_put_bytes(b, *page, (size_t)(found - *page));
	*page = found + strlen(mark);
}

struct op_error *op_report_html(const struct op_report *report)
{
	const char *page = (const char *)op_html_page;
	op_cleanup(writer_deinit) struct page_writer w = {
		.result = report->result,
		.images = OP_TABLE_INIT(const char *[2], 2 * sizeof(const char *)),
		.groups = OP_TABLE_INIT(struct page_group, sizeof(struct page_group)),
		.cells = OP_TABLE_INIT(struct page_cell, offsetof(struct page_cell, value)),
	};

	OP_TRY(op_calltree_init(
		&w.tree, w.result,
		w.result->profile.traits & OP_NO_THREAD_NAMES ? 0 : OP_CALLTREE_THREADS));
	OP_TRY(op_calltree_order(&w.tree, NULL));
	put_until(&w.b, &page, "/* style */");
	op_put_text(&w.b, (const char *)op_html_style);
	put_until(&w.b, &page, "/* profile */");
	OP_TRY(put_data(&w));
	put_until(&w.b, &page, "/* script */");
	op_put_text(&w.b, (const char *)op_html_script);
	op_put_text(&w.b, page);
	return op_write_buffer(report->out, &w.b);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints annotated pages, with the counts in the left margin. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "utils/common/layout.h"
#include "utils/opannotate/annotate.h"

#define COLUMN_WIDTH 14 /* of a count and its percentage */

void op_put_counts(struct op_buffer *b, const struct op_page_style *style, const uint64_t *values)
{
	for (size_t i = 0; i < style->n_columns; i++) {
		op_put_format(b, i ? " %5" PRIu64 " " : "%6" PRIu64 " ", values[i]);
		op_put_percent(b, values[i], style->totals[i]);
	}
}

void op_put_total(struct op_buffer *b, const struct op_page_style *style, const char *name,
		  const uint64_t *values)
{
	op_put_between(b, " /* ", name, " total: ");
	op_put_counts(b, style, values);
	op_put_text(b, " */");
}

static void put_margin(struct op_buffer *b, const struct op_page_style *style,
		       const uint64_t *values)
{
	if (values)
		op_put_counts(b, style, values);
	else
		op_put_format(b, "%*s", (int)style->n_columns * COLUMN_WIDTH, "");
	op_put_format(b, "%*s :", 2 * ((int)style->n_columns - 1), "");
}

/*
 * Chooses red, yellow or green by comparison with the page's hottest line rather than the
 * profile's, so that the hot spots of a minor function stand out too.
 */
static const char *colour_of(uint64_t heat, uint64_t peak)
{
	if (!heat)
		return NULL;
	return heat >= peak - peak / 2 ? "\033[1;31m" : heat > peak / 8 ? "\033[33m" : "\033[32m";
}

/* Stands in for a run of hidden lines. @next is the index of the line after them. */
static void put_gap(struct op_buffer *b, const struct op_page *page,
		    const struct op_page_style *style, size_t next)
{
	put_margin(b, style, NULL);
	if (page->numbered && next < page->lines.n)
		op_put_format(b, "... line %zu\n", next - page->n_head + 1);
	else
		op_put_text(b, "...\n");
}

void op_put_page(struct op_buffer *b, const struct op_page *page, const struct op_page_style *style)
{
	const struct op_page_line *lines = page->lines.v;
	size_t n = page->lines.n, n_hidden = 0;
	uint64_t peak = 0;

	for (size_t i = 0; i < n; i++) {
		peak = op_max(peak, op_line_heat(&lines[i]));
		n_hidden += lines[i].hidden;
	}
	if (n_hidden && n_hidden == n - page->n_head)
		return;
	for (size_t i = 0; i < n; i++) {
		const char *colour =
			style->colour ? colour_of(op_line_heat(&lines[i]), peak) : NULL;
		size_t start = i ? lines[i - 1].end : 0;

		if (lines[i].hidden) {
			if (i + 1 == n || !lines[i + 1].hidden)
				put_gap(b, page, style, i + 1);
			continue;
		}
		op_put_text(b, colour ?: "");
		if (!lines[i].no_margin)
			put_margin(b, style, lines[i].values);
		op_put_bytes(b, op_buffer_text(&page->text) + start, lines[i].end - start);
		op_put_text(b, colour ? "\033[m\n" : "\n");
	}
}

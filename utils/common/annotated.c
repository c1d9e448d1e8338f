// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/annotated.h"

enum {
	CONTEXT_LINES = 3, /* shown before and after a region */
	HEAT_RATIO = 10, /* a nearby line joins a region if it is over 1/10 as hot as the peak */
	LOOP_MAX = 60 /* the longest loop, in lines, that is shown whole */
};

struct hot_region {
	struct op_page *page;
	size_t first, last;
};

struct op_error *op_page_end_line(struct op_page *page, const uint64_t *values, bool no_margin)
{
	OP_TRY(op_buffer_error(&page->text));
	return op_vec_push(&page->lines, (struct op_page_line){ .values = values,
								.end = page->text.size,
								.loop = OP_NONE,
								.no_margin = no_margin });
}

void op_page_deinit(struct op_page *page)
{
	op_buffer_deinit(&page->text);
	op_vec_deinit(&page->lines);
}

/* Returns the hottest hidden line as a region. Its page is NULL if there is none. */
static struct hot_region hottest_hidden(struct op_page *pages, size_t n_pages)
{
	struct hot_region found = { 0 };
	uint64_t peak = 0;

	for (struct op_page *page = pages; page < pages + n_pages; page++) {
		for (size_t i = 0; i < page->lines.n; i++) {
			if (page->lines.v[i].hidden && op_line_heat(&page->lines.v[i]) > peak) {
				peak = op_line_heat(&page->lines.v[i]);
				found = (struct hot_region){ .page = page, .first = i, .last = i };
			}
		}
	}
	return found;
}

/* A hot line makes more sense within its loop, so include the innermost loop if it is short. */
static void widen_to_loop(struct hot_region *region)
{
	const struct op_page_line *lines = region->page->lines.v;

	for (size_t i = region->last; i < region->page->lines.n && i - region->last < LOOP_MAX;
	     i++) {
		if (lines[i].loop <= region->first && i - lines[i].loop < LOOP_MAX) {
			region->first = lines[i].loop;
			region->last = i;
			return;
		}
	}
}

static void reveal_region(struct hot_region region)
{
	struct op_page_line *lines = region.page->lines.v;
	uint64_t cutoff = op_line_heat(&lines[region.first]) / HEAT_RATIO;
	size_t n = region.page->lines.n;

	widen_to_loop(&region);
	for (size_t i = region.last; i < n && i - region.last <= CONTEXT_LINES; i++)
		if (op_line_heat(&lines[i]) > cutoff)
			region.last = i;
	for (size_t i = region.first; i-- > 0 && region.first - i <= CONTEXT_LINES;)
		if (op_line_heat(&lines[i]) > cutoff)
			region.first = i;
	for (size_t i = region.first > CONTEXT_LINES ? region.first - CONTEXT_LINES : 0;
	     i < n && i <= region.last + CONTEXT_LINES; i++)
		lines[i].hidden = false;
	/* Also show the first instruction's source line, however far above it is. */
	while (region.first && !lines[region.first].source)
		region.first--;
	if (lines[region.first].source)
		lines[region.first].hidden = false;
}

void op_pages_keep_hot(struct op_page *pages, size_t n_pages, size_t n_regions)
{
	for (struct op_page *page = pages; page < pages + n_pages; page++)
		for (size_t i = page->n_head; i < page->lines.n; i++)
			page->lines.v[i].hidden = true;
	while (n_regions--) {
		struct hot_region region = hottest_hidden(pages, n_pages);

		if (!region.page)
			return;
		reveal_region(region);
	}
}

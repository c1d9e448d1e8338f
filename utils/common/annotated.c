// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/annotated.h"

enum {
	AROUND = 3, /* lines shown on each side of a stretch */
	COOLER = 10, /* a line belongs to a stretch down to this fraction of its hottest */
	LOOP_MAX = 60 /* lines */
};

struct stretch {
	struct op_page *page;
	size_t first, last;
};

struct op_error *op_page_end_line(struct op_page *page, const uint64_t *values, bool bare)
{
	OP_TRY(op_buffer_error(&page->text));
	return op_vec_push(&page->lines,
			   (struct op_page_line){ values, page->text.size, OP_NONE, .bare = bare });
}

void op_page_deinit(struct op_page *page)
{
	op_buffer_deinit(&page->text);
	op_vec_deinit(&page->lines);
}

static struct stretch hottest_hidden(struct op_page *pages, size_t n_pages)
{
	struct stretch found = { 0 };
	uint64_t most = 0;

	for (struct op_page *page = pages; page < pages + n_pages; page++) {
		for (size_t i = 0; i < page->lines.n; i++) {
			if (page->lines.v[i].hidden && op_line_heat(&page->lines.v[i]) > most) {
				most = op_line_heat(&page->lines.v[i]);
				found = (struct stretch){ page, i, i };
			}
		}
	}
	return found;
}

/* The innermost loop around a hot line explains it, so a short one is shown whole. */
static void widen_to_loop(struct stretch *s)
{
	const struct op_page_line *lines = s->page->lines.v;

	for (size_t i = s->last; i < s->page->lines.n && i - s->last < LOOP_MAX; i++) {
		if (lines[i].loop <= s->first && i - lines[i].loop < LOOP_MAX) {
			s->first = lines[i].loop;
			s->last = i;
			return;
		}
	}
}

static void show(struct stretch s)
{
	struct op_page_line *lines = s.page->lines.v;
	uint64_t floor = op_line_heat(&lines[s.first]) / COOLER;
	size_t n = s.page->lines.n;

	widen_to_loop(&s);
	for (size_t i = s.last; i < n && i - s.last <= AROUND; i++)
		if (op_line_heat(&lines[i]) > floor)
			s.last = i;
	for (size_t i = s.first; i-- > 0 && s.first - i <= AROUND;)
		if (op_line_heat(&lines[i]) > floor)
			s.first = i;
	for (size_t i = s.first > AROUND ? s.first - AROUND : 0; i < n && i <= s.last + AROUND; i++)
		lines[i].hidden = false;
	/* The source line that it begins in, however far up that is. */
	while (s.first && !lines[s.first].source)
		s.first--;
	lines[s.first].hidden &= !lines[s.first].source;
}

void op_pages_keep_hot(struct op_page *pages, size_t n_pages, size_t n_stretches)
{
	for (struct op_page *page = pages; page < pages + n_pages; page++)
		for (size_t i = page->n_head; i < page->lines.n; i++)
			page->lines.v[i].hidden = true;
	while (n_stretches--) {
		struct stretch s = hottest_hidden(pages, n_pages);

		if (!s.page)
			return;
		show(s);
	}
}

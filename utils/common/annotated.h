/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An annotated listing of one source file or one function, as lines with their counts. Both
 * opannotate and the HTML report build these pages, and cut them down to their hot regions.
 */
#ifndef OP_UTILS_COMMON_ANNOTATED_H
#define OP_UTILS_COMMON_ANNOTATED_H

#include "libop/base/buffer.h"
#include "libop/base/table.h"
#include "libop/base/vec.h"

struct op_page_line {
	const uint64_t *values; /* a count for each column, or NULL if the line has no samples */
	size_t end; /* offset in the page's text where it ends and the next line starts */
	uint32_t loop; /* for a backward jump, the index of the target line; else OP_NONE */
	bool no_margin; /* printed without the margin for counts */
	bool source; /* a source line that heads the instructions after it */
	bool hidden;
};

/* A zeroed page is empty. */
struct op_page {
	struct op_buffer text;
	OP_VEC(struct op_page_line) lines;
	size_t n_head; /* the number of heading lines, which are never hidden */
	bool numbered; /* the lines after the heading are a source file's, from line 1 */
};

#define op_auto_page op_cleanup(op_page_deinit)

/* Ends a line, which consists of the text that was appended since the previous one ended. */
op_must_check struct op_error *op_page_end_line(struct op_page *page, const uint64_t *values,
						bool no_margin);
void op_page_deinit(struct op_page *page);
/* Hides every line of @pages that is outside the @n_regions hottest regions. */
void op_pages_keep_hot(struct op_page *pages, size_t n_pages, size_t n_regions);

/* A line is as hot as its count in the first column. */
static inline uint64_t op_line_heat(const struct op_page_line *line)
{
	return line->values ? line->values[0] : 0;
}

#endif

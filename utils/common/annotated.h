/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A page of opannotate: a source file or a function, as lines with their counts. */
#ifndef OP_UTILS_COMMON_ANNOTATED_H
#define OP_UTILS_COMMON_ANNOTATED_H

#include "libop/base/buffer.h"
#include "libop/base/table.h"
#include "libop/base/vec.h"

struct op_page_line {
	const uint64_t *values; /* by column; NULL if it was never sampled */
	size_t end; /* of its text, which follows that of the line before */
	uint32_t loop; /* the line that it jumps back to; else OP_NONE */
	bool bare; /* has no room for counts in front */
	bool source; /* stands among instructions, for those after it */
	bool hidden;
};

/* All zero is empty. */
struct op_page {
	struct op_buffer text;
	OP_VEC(struct op_page_line) lines;
	size_t n_head; /* the first lines, which say what the page is */
	bool numbered; /* the lines after them are those of a file */
};

#define op_auto_page op_cleanup(op_page_deinit)

/* Makes a line of all that was added to the text since the last. */
op_must_check struct op_error *op_page_end_line(struct op_page *page, const uint64_t *values,
						bool bare);
void op_page_deinit(struct op_page *page);
/* Hides all but the @n_stretches hottest stretches of these pages. */
void op_pages_keep_hot(struct op_page *pages, size_t n_pages, size_t n_stretches);

/* The first column decides what is hot. */
static inline uint64_t op_line_heat(const struct op_page_line *line)
{
	return line->values ? line->values[0] : 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* optop's state, and the text of its views. The screen and the batch output show the same lines. */
#ifndef OP_UTILS_OPTOP_TOP_H
#define OP_UTILS_OPTOP_TOP_H

#include "libop/base/buffer.h"
#include "libop/query/rows.h"
#include "utils/common/query_args.h"
#include "utils/common/target.h"

enum op_top_view {
	OP_TOP_APPS,
	OP_TOP_IMAGES,
	OP_TOP_FUNCTIONS,
	OP_TOP_CALLERS,
};

struct op_top_line {
	const char *text; /* already escaped for printing */
	const char *name, *key; /* NULL unless the line is for a function */
};

struct op_top {
	struct op_query_args args;
	struct op_target target;
	int control_fd; /* the connection to the daemon */
	uint64_t delay_ms, window_ms;
	uint64_t updates; /* the number of updates left; 0 for no limit */

	struct op_result *result;
	bool ended; /* the daemon has exited */
	char filter[128];
	char *callee, *callee_key; /* the function whose callers are shown */

	struct op_buffer status;
	const char *titles;
	OP_VEC(struct op_top_line) lines;
	struct op_strings strings;
};

/* Asks the daemon to write out its samples, and queries those of the last @top->window_ms. */
op_must_check struct op_error *op_top_refresh(struct op_top *top);
/* Formats the column titles and up to @max lines from the latest query. */
op_must_check struct op_error *op_top_list(struct op_top *top, enum op_top_view view, size_t max);
/* Whether there is nothing left to watch, or the user has interrupted. */
bool op_top_is_over(const struct op_top *top);
void op_top_deinit(struct op_top *top);

/* The two main loops: plain text at each update, and the interactive screen. */
op_must_check struct op_error *op_top_print(struct op_top *top);
op_must_check struct op_error *op_top_screen(struct op_top *top);

#endif

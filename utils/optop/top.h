/* SPDX-License-Identifier: GPL-2.0-or-later */
/* optop's state, and the text of its views. The screen and the pipe show the same lines. */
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
	const char *text; /* printable */
	const char *name, *image; /* of a function; else NULL */
};

struct op_top {
	struct op_query_args args;
	struct op_target target;
	int link; /* to the daemon */
	int process; /* a pidfd, with --pid; else -1 */
	uint64_t delay_ms, window_ms;
	uint64_t updates; /* that are left; 0 for no limit */

	struct op_result *result;
	bool ended; /* the daemon has gone */
	char filter[128];
	char *callee, *callee_image; /* whose callers are shown */

	struct op_buffer status;
	const char *titles;
	OP_VEC(struct op_top_line) lines;
	struct op_strings strings;
};

/* Has the daemon store what it holds, and reads the last stretch. */
op_must_check struct op_error *op_top_refresh(struct op_top *top);
/* Makes the titles and up to @max lines from the last reading. */
op_must_check struct op_error *op_top_list(struct op_top *top, enum op_top_view view, size_t max);
/* Whether there is nothing left to watch, or the user has interrupted. */
bool op_top_is_over(const struct op_top *top);
void op_top_deinit(struct op_top *top);

op_must_check struct op_error *op_top_print(struct op_top *top);
op_must_check struct op_error *op_top_screen(struct op_top *top);

#endif

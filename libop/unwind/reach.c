// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/reach.h"

#include "libop/base/hash.h"

/* A search that would exceed these limits proves nothing. */
enum {
	FUNCTIONS_MAX = 32,
	CODE_MAX = 64 << 10,
};

struct closure {
	struct op_unwind_file *file;
	struct op_code_window *code;
	struct op_code_range goal;
	struct op_code_range functions[FUNCTIONS_MAX];
	size_t n;
	uint64_t bytes;
	enum op_reach verdict;
};

/* Adds the function that holds @target. Returns false once the verdict is known. */
static bool add_target(void *data, uint64_t target)
{
	struct closure *c = data;

	if (op_code_range_has(c->goal, target)) {
		c->verdict = OP_REACH_POSSIBLE;
		return false;
	}
	for (size_t i = 0; i < c->n; i++)
		if (op_code_range_has(c->functions[i], target))
			return true;

	struct op_code_range range = op_unwind_file_range(c->file, target);

	/* Without an FDE the function has no bounds, so the ways through it are followed. */
	if (!range.is_function)
		range = (struct op_code_range){ .start = target, .end = target + 1 };
	c->bytes += range.end - range.start;
	if (c->n == FUNCTIONS_MAX || c->bytes > CODE_MAX)
		return false;
	c->functions[c->n++] = range;
	return true;
}

static enum op_reach search(struct op_unwind_file *file, struct op_code_window *code,
			    uint64_t start, struct op_code_range goal)
{
	struct closure c = {
		.file = file, .code = code, .goal = goal, .verdict = OP_REACH_ANYWHERE
	};

	if (!add_target(&c, start))
		return c.verdict;
	for (size_t i = 0; i < c.n; i++) {
		struct op_code_range function = c.functions[i];

		if (function.is_function && goal.is_function &&
		    op_arch_tail_calls(code, function, goal.start))
			return OP_REACH_POSSIBLE;
		if (function.is_function && !op_arch_each_exit(code, function, add_target, &c))
			return c.verdict;
		if (!function.is_function && op_arch_may_reach(code, function.start, goal))
			return OP_REACH_POSSIBLE;
	}
	return OP_REACH_NEVER;
}

enum op_reach op_reach(struct op_reaches *known, struct op_unwind_file *file,
		       struct op_code_window *code, uint64_t start, struct op_code_range goal)
{
	struct op_known_reach *last =
		&known->v[(op_hash_mix(file->opening, start) >> 32) % OP_ARRAY_SIZE(known->v)];

	if (last->opening == file->opening && last->start == start &&
	    (last->verdict == OP_REACH_ANYWHERE ||
	     (last->goal_start == goal.start && last->goal_end == goal.end)))
		return last->verdict;
	*last = (struct op_known_reach){ .opening = file->opening,
					 .verdict = search(file, code, start, goal),
					 .start = start,
					 .goal_start = goal.start,
					 .goal_end = goal.end };
	return last->verdict;
}

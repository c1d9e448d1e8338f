/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Builds the stack that reports show from a stored one, a site at a time from the outermost.
 *
 * A stored stack has every native frame, and a runtime's frames as the callers of their host, the
 * native frame that ran them. Either the runtime's frames are dropped, for the native view, or the
 * hosts and the other dispatch frames are folded away.
 */
#ifndef OP_QUERY_STACK_H
#define OP_QUERY_STACK_H

#include "libop/query/symbols.h"

struct op_stack_builder {
	struct op_symbolizer symbols;
	OP_VEC(struct op_dispatch_memo {
		bool known;
		uint8_t languages;
	}) dispatch; /* by symbol */
};

/* The outer part of a stack. */
struct op_stack {
	uint32_t frame; /* the innermost that is shown, or OP_NONE */
	uint32_t site; /* that frame's */
	uint32_t interpreter; /* the image of the innermost host that is in a file, or OP_NONE */
	uint32_t gap; /* the site that stands for the lost native frames just passed, or OP_NONE */
	uint8_t language; /* of the innermost runtime frame, or OP_LANGUAGE_COUNT */
	bool awaits_host;
	bool lacks_start; /* it is truncated, and no native frame has come yet */
};

void op_stack_builder_deinit(struct op_stack_builder *b);

op_must_check struct op_error *op_stack_begin(struct op_stack_builder *b, bool truncated,
					      struct op_stack *stack);
op_must_check struct op_error *op_stack_enter(struct op_stack_builder *b, uint32_t site,
					      bool is_leaf, struct op_stack *stack);
/* Adds the native frame at @site, and never folds it. */
op_must_check struct op_error *op_stack_show(struct op_stack_builder *b, uint32_t site,
					     struct op_stack *stack);
/* Adds a pseudo-frame, such as "[sleep]". */
op_must_check struct op_error *op_stack_mark(struct op_stack_builder *b, const char *name,
					     uint32_t flags, struct op_stack *stack);

#endif

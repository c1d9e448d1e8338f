/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A result's stacks as one tree of functions, which the two sides of a comparison share. */
#ifndef OP_QUERY_CALLTREE_H
#define OP_QUERY_CALLTREE_H

#include "libop/query/identity.h"

enum op_calltree_flag {
	OP_CALLTREE_THREADS = 1 << 0, /* the roots are the threads' names */
	/* Merge functions of the same name across images. A runtime's is called "NAME (FILE)". */
	OP_CALLTREE_NAMES_ONLY = 1 << 1,
	/* Each line of a function is one of its own, "NAME (FILE:LINE)". Needs OP_WANT_CALL_SITES. */
	OP_CALLTREE_LINES = 1 << 2,
	OP_CALLTREE_WHOLE_PATHS = 1 << 3, /* of those files */
};

enum op_side {
	OP_SIDE_NEW,
	OP_SIDE_OLD,
	OP_SIDES
};

/* A function in the tree, or a thread at its root. The strings are pooled in the tree. */
struct op_callee {
	struct op_function_key key;
	const char *name;
	/* A base name, a path where base names clash, or a symbol's @place. NULL for a thread. */
	const char *image;
	const char *app; /* for generated code, the program that ran it; otherwise NULL */
	const struct op_symbol *symbol; /* the first symbol that mapped to it; NULL for a thread */
	bool several_builds; /* a comparison matched functions of more than one on @symbol's side */
};

/* A node of the tree. A parent has a lower index than its children. */
struct op_branch {
	uint32_t parent, function;
};

struct op_calltree {
	const struct op_result *sides[OP_SIDES]; /* the old one may be NULL */
	uint32_t flags;
	struct op_strings strings;
	struct op_table functions, branches;
	struct op_table base_names; /* those of the images and the programs */
	OP_VEC(uint32_t) leaves[OP_SIDES]; /* by entry: its branch */
	OP_VEC(uint32_t) by_symbol[OP_SIDES]; /* the function plus 1, or 0 */
	/* Set by op_calltree_order(): the branches in preorder, and the depth of each branch. */
	OP_VEC(uint32_t) order, depths;
};

#define op_auto_calltree op_cleanup(op_calltree_deinit)

typedef OP_VEC(uint64_t) op_values;

/* Fills a zeroed @tree from a result that has frames. */
op_must_check struct op_error *op_calltree_init(struct op_calltree *tree,
						const struct op_result *result, uint32_t flags);
void op_calltree_deinit(struct op_calltree *tree);
/* Finds or adds the function for one of a side's symbols. @app is from op_result_owner(). */
op_must_check struct op_error *op_calltree_function(struct op_calltree *tree, enum op_side side,
						    uint32_t symbol, const char *app,
						    uint32_t *function);
/* Finds or adds the functions at the two ends of a pair of the new side. */
op_must_check struct op_error *op_calltree_pair(struct op_calltree *tree,
						const struct op_pair *pair, uint32_t *caller,
						uint32_t *callee);
/* Sorts siblings by name or, given @totals for each branch, largest first. */
op_must_check struct op_error *op_calltree_order(struct op_calltree *tree, const uint64_t *totals);
/* Gives each branch's self value in a column. All are 0 if the tree has no such side. */
op_must_check struct op_error *op_calltree_self(const struct op_calltree *tree, enum op_side side,
						uint32_t column, op_values *self);
/* Adds to each branch's value those of its children. */
void op_calltree_accumulate(const struct op_calltree *tree, uint64_t *values);
/*
 * Sums the branches' self @values by function. A recursive stack counts once in @total. Call
 * op_calltree_order() first.
 */
op_must_check struct op_error *op_calltree_by_function(const struct op_calltree *tree,
						       const op_values *values, op_values *self,
						       op_values *total);

static inline const struct op_branch *op_branch_at(const struct op_calltree *tree, uint32_t index)
{
	return op_table_at(&tree->branches, index);
}

static inline const struct op_callee *op_function_at(const struct op_calltree *tree, uint32_t index)
{
	return op_table_at(&tree->functions, index);
}

static inline const struct op_callee *op_branch_function(const struct op_calltree *tree,
							 uint32_t branch)
{
	return op_function_at(tree, op_branch_at(tree, branch)->function);
}

#endif

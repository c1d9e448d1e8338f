// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/calltree.h"

#include <stddef.h>
#include <string.h>

#include "libop/base/text.h"

/* Caches the branch that a frame maps to under one root. */
struct frame_branch {
	uint32_t root, frame;
	uint32_t branch;
};

struct calltree_builder {
	struct op_calltree *tree;
	enum op_side side;
	struct op_table frame_branches;
	OP_VEC(uint32_t) pending;
};

static void builder_deinit(struct calltree_builder *b)
{
	op_table_deinit(&b->frame_branches);
	op_vec_deinit(&b->pending);
}

static op_must_check struct op_error *add_function(struct op_calltree *tree, const char *name,
						   const char *image,
						   const struct op_symbol *symbol, uint32_t *index)
{
	struct op_callee key = { .name = op_strings_add(&tree->strings, name),
				 .image = image ? op_strings_add(&tree->strings, image) : NULL };

	OP_TRY_ALLOC(key.name && (key.image || !image));
	OP_TRY(op_table_intern(&tree->functions, &key, index));

	struct op_callee *function = op_table_at(&tree->functions, *index);

	function->symbol = function->symbol ?: symbol;
	return NULL;
}

struct op_error *op_calltree_function(struct op_calltree *tree, enum op_side side, uint32_t symbol,
				      uint32_t *function)
{
	const struct op_symbol *s = &tree->sides[side]->symbols.v[symbol];
	uint32_t *known = &tree->by_symbol[side].v[symbol];
	bool compared = tree->sides[OP_SIDE_OLD];

	if (!*known) {
		const char *image = op_basename(compared ? s->image->ident->path : s->image->name);
		const char *name = compared && s->name == s->image->name ? image : s->name;

		if (tree->flags & OP_CALLTREE_NAMES_ONLY)
			image = s->flags & OP_SYMBOL_KERNEL ? "kernel" : "";
		OP_TRY(add_function(tree, name, image, s, function));
		*known = *function + 1;
	}
	*function = *known - 1;
	return NULL;
}

static op_must_check struct op_error *add_entry(struct calltree_builder *b,
						const struct op_result_entry *entry, uint32_t *leaf)
{
	struct op_calltree *tree = b->tree;
	const struct op_result *result = tree->sides[b->side];
	struct op_branch branch = { .parent = OP_NONE };
	struct frame_branch key = { .root = OP_NONE, .frame = entry->frame };
	uint32_t known = OP_NONE;

	if (tree->flags & OP_CALLTREE_THREADS) {
		const char *comm = op_context_at(&result->profile, entry->context)->comm;

		OP_TRY(add_function(tree, *comm ? comm : "[unknown]", NULL, NULL,
				    &branch.function));
		OP_TRY(op_table_intern(&tree->branches, &branch, &key.root));
	}
	while (key.frame != OP_NONE &&
	       (known = op_table_find(&b->frame_branches, &key)) == OP_NONE) {
		OP_TRY(op_vec_push(&b->pending, key.frame));
		key.frame = op_frame_at(result, key.frame)->parent;
	}
	*leaf = known == OP_NONE ?
			key.root :
			((struct frame_branch *)op_table_at(&b->frame_branches, known))->branch;
	while (b->pending.n) {
		key.frame = b->pending.v[--b->pending.n];
		branch.parent = *leaf;
		OP_TRY(op_calltree_function(tree, b->side, op_frame_at(result, key.frame)->symbol,
					    &branch.function));
		OP_TRY(op_table_intern(&tree->branches, &branch, leaf));

		struct frame_branch *cached = op_table_put(&b->frame_branches, &key, NULL);

		OP_TRY_ALLOC(cached);
		cached->branch = *leaf;
	}
	return NULL;
}

struct op_error *op_calltree_init(struct op_calltree *tree, const struct op_result *result,
				  uint32_t flags)
{
	*tree = (struct op_calltree){
		.sides = { result, result->old },
		.flags = flags,
		.functions = OP_TABLE_INIT(struct op_callee, offsetof(struct op_callee, symbol)),
		.branches = OP_TABLE_INIT(struct op_branch, sizeof(struct op_branch)),
	};
	for (enum op_side side = OP_SIDE_NEW; side < OP_SIDES && tree->sides[side]; side++) {
		op_cleanup(builder_deinit) struct calltree_builder b = {
			.tree = tree,
			.side = side,
			.frame_branches = OP_TABLE_INIT(struct frame_branch,
							offsetof(struct frame_branch, branch)),
		};

		result = tree->sides[side];
		OP_TRY(op_vec_resize(&tree->leaves[side], result->entries.n));
		OP_TRY(op_vec_resize(&tree->by_symbol[side], result->symbols.n));
		for (size_t i = 0; i < result->entries.n; i++)
			OP_TRY(add_entry(&b, &result->entries.v[i], &tree->leaves[side].v[i]));
	}
	return NULL;
}

void op_calltree_deinit(struct op_calltree *tree)
{
	for (int side = 0; side < OP_SIDES; side++) {
		op_vec_deinit(&tree->leaves[side]);
		op_vec_deinit(&tree->by_symbol[side]);
	}
	op_vec_deinit(&tree->order);
	op_vec_deinit(&tree->depths);
	op_table_deinit(&tree->functions);
	op_table_deinit(&tree->branches);
	op_strings_deinit(&tree->strings);
}

struct branch_order {
	const struct op_calltree *tree;
	const uint64_t *totals;
};

/* Sorts by parent, roots first, and then siblings in the order in which they are shown. */
static int compare_branches(const void *left, const void *right, void *data)
{
	const struct branch_order *s = data;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order =
		op_cmp(op_branch_at(s->tree, a)->parent + 1, op_branch_at(s->tree, b)->parent + 1);

	if (!order && s->totals)
		order = op_cmp(s->totals[b], s->totals[a]);
	if (order)
		return order;

	const struct op_callee *x = op_branch_function(s->tree, a),
			       *y = op_branch_function(s->tree, b);

	return strcmp(x->name, y->name) ?: strcmp(x->image ?: "", y->image ?: "");
}

struct op_error *op_calltree_order(struct op_calltree *tree, const uint64_t *totals)
{
	op_auto_vec OP_VEC(uint32_t) sorted = { 0 }, sizes = { 0 }, next = { 0 };
	uint32_t n = tree->branches.n;

	OP_TRY(op_vec_resize(&sorted, n + 1));
	OP_TRY(op_vec_resize(&sizes, n + 1));
	OP_TRY(op_vec_resize(&next, n + 1));
	OP_TRY(op_vec_resize(&tree->order, n));
	OP_TRY(op_vec_resize(&tree->depths, n));
	/*
	 * @sizes has the size of each subtree, and @next the position of each branch's next child.
	 * Both are indexed by branch plus 1, so that the roots' parent, OP_NONE, wraps to 0.
	 */
	for (uint32_t i = n; i-- > 0;) {
		sorted.v[i] = i;
		sizes.v[op_branch_at(tree, i)->parent + 1] += ++sizes.v[i + 1];
	}
	qsort_r(sorted.v, n, sizeof(uint32_t), compare_branches,
		&(struct branch_order){ .tree = tree, .totals = totals });
	for (uint32_t i = 0; i < n; i++) {
		uint32_t branch = sorted.v[i], parent = op_branch_at(tree, branch)->parent;
		uint32_t at = next.v[parent + 1];

		tree->order.v[at] = branch;
		tree->depths.v[branch] = parent == OP_NONE ? 0 : tree->depths.v[parent] + 1;
		next.v[parent + 1] += sizes.v[branch + 1];
		next.v[branch + 1] = at + 1;
	}
	return NULL;
}

struct op_error *op_calltree_self(const struct op_calltree *tree, enum op_side side,
				  uint32_t column, op_values *self)
{
	self->n = 0;
	OP_TRY(op_vec_resize(self, tree->branches.n));
	for (size_t i = 0; i < tree->leaves[side].n; i++) {
		const struct op_result_entry *entry = &tree->sides[side]->entries.v[i];

		if (entry->column == column)
			self->v[tree->leaves[side].v[i]] += entry->value;
	}
	return NULL;
}

void op_calltree_accumulate(const struct op_calltree *tree, uint64_t *values)
{
	for (uint32_t i = tree->branches.n; i-- > 0;)
		if (op_branch_at(tree, i)->parent != OP_NONE)
			values[op_branch_at(tree, i)->parent] += values[i];
}

struct op_error *op_calltree_by_function(const struct op_calltree *tree, const op_values *values,
					 op_values *self, op_values *total)
{
	op_auto_vec OP_VEC(uint32_t) on_stack = { 0 };
	op_auto_vec op_values inclusive = { 0 };
	uint32_t last = OP_NONE;

	self->n = total->n = 0;
	OP_TRY(op_vec_resize(self, tree->functions.n));
	OP_TRY(op_vec_resize(total, tree->functions.n));
	OP_TRY(op_vec_resize(&on_stack, tree->functions.n));
	op_vec_each(value, values)
		OP_TRY(op_vec_push(&inclusive, *value));
	if (!inclusive.n || !on_stack.n)
		return NULL;
	op_calltree_accumulate(tree, inclusive.v);
	/* Walk depth first, and add a subtree to its function only at the outermost occurrence. */
	op_vec_each(index, &tree->order) {
		const struct op_branch *branch = op_branch_at(tree, *index);

		for (; last != branch->parent; last = op_branch_at(tree, last)->parent)
			on_stack.v[op_branch_at(tree, last)->function]--;
		last = *index;
		self->v[branch->function] += values->v[*index];
		if (!on_stack.v[branch->function]++)
			total->v[branch->function] += inclusive.v[*index];
	}
	return NULL;
}

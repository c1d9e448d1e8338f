// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/calltree.h"

#include <inttypes.h>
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

struct base_name {
	const char *name; /* pooled in the tree */
	const char *path; /* the first that has this base name */
	bool clashes;
};

static op_must_check struct op_error *add_base_name(struct op_calltree *tree, const char *path)
{
	const char *name = op_strings_add(&tree->strings, op_basename(path));
	struct base_name *base = name ? op_table_put(&tree->base_names, &name, NULL) : NULL;

	OP_TRY_ALLOC(base);
	base->path = base->path ?: path;
	base->clashes |= base->path != path;
	return NULL;
}

static op_must_check struct op_error *list_base_names(struct op_calltree *tree)
{
	const struct op_result *result = tree->sides[OP_SIDE_NEW];

	op_vec_each(image, &result->images)
		OP_TRY(add_base_name(tree, image->name));
	op_table_each(const struct op_context, context, &result->profile.contexts)
		OP_TRY(add_base_name(tree, context->app));
	return NULL;
}

/*
 * What to call an image or a program: its base name, or all of @path if another has the same base
 * name. A comparison matches by base name, and so always uses that. Returns a pooled string, or NULL
 * if there is no memory.
 */
static const char *label_of(struct op_calltree *tree, const char *path)
{
	const char *name = op_strings_add(&tree->strings, op_basename(path));
	uint32_t index = op_table_find(&tree->base_names, &name);
	const struct base_name *base =
		index == OP_NONE ? NULL : op_table_at(&tree->base_names, index);

	return base && base->clashes ? op_strings_add(&tree->strings, path) : name;
}

static op_must_check struct op_error *add_thread(struct op_calltree *tree, const char *comm,
						 uint32_t *index)
{
	const char *name = op_strings_add(&tree->strings, *comm ? comm : "[unknown]");

	OP_TRY_ALLOC(name);
	OP_TRY(op_table_intern(&tree->functions,
			       &(struct op_function_key){ .name = (uintptr_t)name }, index));
	((struct op_callee *)op_table_at(&tree->functions, *index))->name = name;
	return NULL;
}

static op_must_check struct op_error *describe(struct op_calltree *tree, const struct op_symbol *s,
					       const char *app, struct op_callee *out)
{
	bool compared = tree->sides[OP_SIDE_OLD];
	const char *path = compared ? s->image->ident->path : s->image->name;
	const char *image =
		s->place ? op_strings_add(&tree->strings, s->place) : label_of(tree, path);

	OP_TRY_ALLOC(image);
	*out = (struct op_callee){
		.key = op_function_key(s, app),
		.name = compared && s->name == s->image->name ?
				image :
				op_strings_add(&tree->strings, s->name),
		.image = image,
		.symbol = s,
	};
	OP_TRY_ALLOC(out->name);
	if (tree->flags & OP_CALLTREE_NAMES_ONLY) {
		out->image =
			op_strings_add(&tree->strings, s->flags & OP_SYMBOL_KERNEL ? "kernel" : "");

		const char *name = s->match && s->flags & OP_SYMBOL_JIT ?
					   op_strings_add(&tree->strings, s->match) :
					   out->name;

		out->key = (struct op_function_key){ .path = (uintptr_t)out->image,
						     .name = (uintptr_t)name };
		return out->image && name ? NULL : op_error_nomem();
	}
	if (compared)
		return op_function_match_key(s, &tree->strings, &out->key);
	out->app = out->key.app && app != s->image->name ? app : NULL;
	return NULL;
}

static bool is_on_side(const struct op_result *side, const struct op_symbol *symbol)
{
	return symbol->image->index < side->images.n &&
	       symbol->image == &side->images.v[symbol->image->index];
}

struct op_error *op_calltree_function(struct op_calltree *tree, enum op_side side, uint32_t symbol,
				      const char *app, uint32_t *function)
{
	const struct op_symbol *s = &tree->sides[side]->symbols.v[symbol];
	uint32_t *known = &tree->by_symbol[side].v[symbol];

	/* Generated code has an image for each process, so a symbol needs no other key. */
	if (!*known) {
		struct op_callee model;

		OP_TRY(describe(tree, s, app, &model));
		OP_TRY(op_table_intern(&tree->functions, &model, function));
		*known = *function + 1;

		struct op_callee *callee = op_table_at(&tree->functions, *function);

		if (!callee->symbol)
			*callee = model;
		callee->several_builds |=
			is_on_side(tree->sides[side], callee->symbol) &&
			op_build_key(callee->symbol->image->ident) != op_build_key(s->image->ident);
	}
	*function = *known - 1;
	return NULL;
}

static op_must_check struct op_error *function_in(struct op_calltree *tree, enum op_side side,
						  uint32_t context, uint32_t symbol,
						  uint32_t *function)
{
	const struct op_result *result = tree->sides[side];

	return op_calltree_function(
		tree, side, symbol,
		op_result_owner(result, context, result->symbols.v[symbol].image), function);
}

struct op_error *op_calltree_pair(struct op_calltree *tree, const struct op_pair *pair,
				  uint32_t *caller, uint32_t *callee)
{
	OP_TRY(function_in(tree, OP_SIDE_NEW, pair->context, pair->caller, caller));
	return function_in(tree, OP_SIDE_NEW, pair->context, pair->callee, callee);
}

/*
 * Replaces @function by the one that stands for the line that @frame is at, if that is wanted and
 * known. Without images, a runtime's function is told from its namesakes by its file.
 */
static op_must_check struct op_error *with_source(struct op_calltree *tree,
						  const struct op_result *result,
						  const struct op_frame *frame, uint32_t *function)
{
	const struct op_symbol *symbol = &result->symbols.v[frame->symbol];
	struct op_callee model = *op_function_at(tree, *function);
	struct op_source_frame source = { 0 };
	char line[16] = "";

	if (tree->flags & OP_CALLTREE_LINES) {
		OP_TRY(op_result_own_line(result, frame->site, symbol, &source));
		snprintf(line, sizeof(line), ":%" PRIu32, source.line);
	} else if (tree->flags & OP_CALLTREE_NAMES_ONLY && symbol->flags & OP_SYMBOL_RUNTIME) {
		source.file = symbol->file;
	}
	if (!source.file)
		return NULL;

	op_auto_free char *name = op_format(
		"%s (%s%s)", model.name,
		tree->flags & OP_CALLTREE_WHOLE_PATHS ? source.file : op_basename(source.file),
		line);

	model.name = name ? op_strings_add(&tree->strings, name) : NULL;
	model.key.name = (uintptr_t)model.name;
	OP_TRY_ALLOC(model.name);
	OP_TRY(op_table_intern(&tree->functions, &model, function));
	*(struct op_callee *)op_table_at(&tree->functions, *function) = model;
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

		OP_TRY(add_thread(tree, comm, &branch.function));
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
		OP_TRY(function_in(tree, b->side, entry->context,
				   op_frame_at(result, key.frame)->symbol, &branch.function));
		OP_TRY(with_source(tree, result, op_frame_at(result, key.frame), &branch.function));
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
		.functions = OP_TABLE_INIT(struct op_callee, sizeof(struct op_function_key)),
		.base_names = OP_TABLE_INIT(struct base_name, offsetof(struct base_name, path)),
		.branches = OP_TABLE_INIT(struct op_branch, sizeof(struct op_branch)),
	};
	if (!result->old)
		OP_TRY(list_base_names(tree));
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
	op_table_deinit(&tree->base_names);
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

	return strcmp(x->name, y->name) ?: strcmp(x->image ?: "", y->image ?: "") ?: op_cmp(a, b);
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

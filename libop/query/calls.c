// SPDX-License-Identifier: GPL-2.0-or-later
/* Inclusive totals and calls: each stack counts once for each function and each call in it. */
#include "libop/base/search.h"
#include "libop/query/tally.h"

/*
 * A frame within one application. The same frame can belong to a different row in each application,
 * so its rows are cached for each.
 */
struct app_frame {
	const char *app;
	uint32_t origin, frame;
	uint32_t parent; /* another app_frame, or OP_NONE */
	uint32_t function, arc; /* sums: for this function, and for the call from its parent */
	uint32_t arc_at_line; /* the part of that call's sum that this line of the parent made */
};

/* The running total of a function, if @callee is NULL, or of its calls to @callee. */
struct call_sum {
	struct op_row *row, *callee;
	uint64_t line; /* the caller's plus 1, or 0 for all of them */
	uint64_t *values;
	bool is_split; /* it is listed as its lines */
	size_t stack; /* the last entry that was added, plus 1, so that recursion counts once */
};

struct stack_walker {
	struct op_tally *tally;
	struct op_table app_frames, sums;
	OP_VEC(uint32_t) pending;
};

static void walker_deinit(struct stack_walker *w)
{
	op_table_deinit(&w->app_frames);
	op_table_deinit(&w->sums);
	op_vec_deinit(&w->pending);
}

static struct app_frame *app_frame_at(const struct stack_walker *w, uint32_t index)
{
	return op_table_at(&w->app_frames, index);
}

static struct call_sum *sum_at(const struct stack_walker *w, uint32_t index)
{
	return op_table_at(&w->sums, index);
}

static bool wants_calls(const struct stack_walker *w)
{
	return w->tally->flags & OP_ROWS_CALLS && !w->tally->old;
}

static op_must_check struct op_error *find_sum(struct stack_walker *w, struct op_row *row,
					       struct op_row *callee, uint64_t line,
					       uint32_t *index)
{
	OP_TRY(op_table_intern(
		&w->sums, &(struct call_sum){ .row = row, .callee = callee, .line = line }, index));

	struct call_sum *sum = sum_at(w, *index);

	if (!callee)
		sum->values = w->tally->old ? row->old_total : row->total;
	else if (!sum->values)
		sum->values = op_rows_alloc(w->tally->rows, w->tally->n_columns, sizeof(uint64_t));
	return sum->values || !callee ? NULL : op_error_nomem();
}

static op_must_check struct op_error *find_arcs(struct stack_walker *w,
						const struct app_frame *parent,
						struct op_row *callee, struct app_frame *node)
{
	const struct op_result *side = w->tally->side;
	struct op_row *caller = sum_at(w, parent->function)->row;

	OP_TRY(find_sum(w, caller, callee, 0, &node->arc));
	if (!(w->tally->flags & OP_ROWS_CALL_LINES && caller->symbol->flags & OP_SYMBOL_RUNTIME))
		return NULL;

	const struct op_site *site =
		op_site_at(&side->profile, op_frame_at(side, parent->frame)->site);

	sum_at(w, node->arc)->is_split = true;
	return find_sum(w, caller, callee, op_runtime_line(site->offset) + 1, &node->arc_at_line);
}

static op_must_check struct op_error *add_app_frame(struct stack_walker *w, uint32_t context,
						    struct app_frame node, uint32_t *index)
{
	struct op_row *row;

	OP_TRY(op_tally_row(w->tally, context, op_frame_at(w->tally->side, node.frame)->symbol,
			    &row));
	OP_TRY(find_sum(w, row, NULL, 0, &node.function));
	node.arc = node.arc_at_line = OP_NONE;
	if (node.parent != OP_NONE && wants_calls(w))
		OP_TRY(find_arcs(w, app_frame_at(w, node.parent), row, &node));
	OP_TRY(op_table_intern(&w->app_frames, &node, index));
	*app_frame_at(w, *index) = node;
	return NULL;
}

static op_must_check struct op_error *
find_app_frame(struct stack_walker *w, const struct op_result_entry *entry, uint32_t *index)
{
	const struct op_result *side = w->tally->side;
	const struct op_context *context = op_context_at(&side->profile, entry->context);
	struct app_frame node = { .app = context->app,
				  .origin = context->origin,
				  .frame = entry->frame };

	*index = OP_NONE;
	while (node.frame != OP_NONE &&
	       (*index = op_table_find(&w->app_frames, &node)) == OP_NONE) {
		OP_TRY(op_vec_push(&w->pending, node.frame));
		node.frame = op_frame_at(side, node.frame)->parent;
	}
	while (w->pending.n) {
		node.frame = w->pending.v[--w->pending.n];
		node.parent = *index;
		OP_TRY(add_app_frame(w, entry->context, node, index));
	}
	return NULL;
}

static void add_once(struct call_sum *sum, size_t stack, const struct op_result_entry *entry)
{
	if (sum->values && sum->stack != stack + 1)
		sum->values[entry->column] += entry->value;
	sum->stack = stack + 1;
}

static op_must_check struct op_error *add_stacks(struct stack_walker *w)
{
	const struct op_result *side = w->tally->side;

	for (size_t stack = 0; stack < side->entries.n; stack++) {
		const struct op_result_entry *entry = &side->entries.v[stack];
		uint32_t index;

		OP_TRY(find_app_frame(w, entry, &index));
		for (; index != OP_NONE; index = app_frame_at(w, index)->parent) {
			const struct app_frame *node = app_frame_at(w, index);

			add_once(sum_at(w, node->function), stack, entry);
			/* Of a call that recurses, only the innermost line gets the stack. */
			if (node->arc_at_line != OP_NONE &&
			    sum_at(w, node->arc)->stack != stack + 1)
				add_once(sum_at(w, node->arc_at_line), stack, entry);
			if (node->arc != OP_NONE)
				add_once(sum_at(w, node->arc), stack, entry);
		}
	}
	return NULL;
}

static op_must_check struct op_error *add_pairs(struct stack_walker *w)
{
	op_vec_each(pair, &w->tally->side->pairs) {
		struct op_row *caller, *callee;
		uint32_t index;

		OP_TRY(op_tally_row(w->tally, pair->context, pair->caller, &caller));
		OP_TRY(op_tally_row(w->tally, pair->context, pair->callee, &callee));
		OP_TRY(find_sum(w, caller, callee, 0, &index));
		sum_at(w, index)->values[pair->column] += pair->value;
	}
	return NULL;
}

OP_DEFINE_ORDER(compare_callers, struct op_call,
		op_cmp(a->value[0], b->value[0]) ?: op_compare_row_names(a->row, b->row))

OP_DEFINE_ORDER(compare_callees, struct op_call,
		op_cmp(b->value[0], a->value[0])	     ?:
			op_compare_row_names(a->row, b->row) ?:
							       op_cmp(a->line, b->line))

/* The first call for a list allocates it, and *@n must then hold its final length. */
static op_must_check struct op_error *append(struct op_rows *rows, struct op_call **list, size_t *n,
					     struct op_call call)
{
	if (!*list) {
		*list = op_rows_alloc(rows, *n, sizeof(call));
		*n = 0;
		OP_TRY_ALLOC(*list);
	}
	(*list)[(*n)++] = call;
	return NULL;
}

static op_must_check struct op_error *list_calls(struct stack_walker *w)
{
	struct op_rows *rows = w->tally->rows;

	op_table_each(const struct call_sum, arc, &w->sums) {
		if (arc->callee && !arc->is_split) {
			arc->row->n_callees++;
			arc->callee->n_callers++;
		}
	}
	op_table_each(const struct call_sum, arc, &w->sums) {
		uint32_t line = arc->line ? (uint32_t)arc->line - 1 : 0;

		if (!arc->callee || arc->is_split)
			continue;
		OP_TRY(append(rows, &arc->row->callees, &arc->row->n_callees,
			      (struct op_call){
				      .row = arc->callee, .value = arc->values, .line = line }));
		OP_TRY(append(
			rows, &arc->callee->callers, &arc->callee->n_callers,
			(struct op_call){ .row = arc->row, .value = arc->values, .line = line }));
	}
	op_vec_each(it, rows) {
		struct op_row *row = *it;

		if (row->callers)
			qsort(row->callers, row->n_callers, sizeof(*row->callers), compare_callers);
		if (row->callees)
			qsort(row->callees, row->n_callees, sizeof(*row->callees), compare_callees);
	}
	return NULL;
}

struct op_error *op_tally_calls(struct op_tally *tally)
{
	op_cleanup(walker_deinit) struct stack_walker w = {
		.tally = tally,
		.app_frames = OP_TABLE_INIT(struct app_frame, offsetof(struct app_frame, parent)),
		.sums = OP_TABLE_INIT(struct call_sum, offsetof(struct call_sum, values)),
	};

	OP_TRY(add_stacks(&w));
	if (!wants_calls(&w))
		return NULL;
	OP_TRY(add_pairs(&w));
	return list_calls(&w);
}

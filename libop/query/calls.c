// SPDX-License-Identifier: GPL-2.0-or-later
/* Inclusive totals and calls: each stack counts once for each function and each call in it. */
#include "libop/query/tally.h"

/* Stacks have different rows in different applications, so each has its own copy of a frame. */
struct step {
	const char *app;
	uint32_t origin, frame;
	uint32_t parent; /* a step, or OP_NONE */
	uint32_t function, arc; /* the arc leads here from the parent */
};

/* A function, with no @callee, or a call. */
struct sum {
	struct op_row *row, *callee;
	uint64_t *values;
	size_t stack; /* the last one that was added, plus 1 */
};

struct walker {
	struct op_tally *tally;
	struct op_table steps, sums;
	OP_VEC(uint32_t) pending;
};

static void walker_deinit(struct walker *w)
{
	op_table_deinit(&w->steps);
	op_table_deinit(&w->sums);
	op_vec_deinit(&w->pending);
}

static struct step *step_at(const struct walker *w, uint32_t index)
{
	return op_table_at(&w->steps, index);
}

static struct sum *sum_at(const struct walker *w, uint32_t index)
{
	return op_table_at(&w->sums, index);
}

static bool wants_calls(const struct walker *w)
{
	return w->tally->flags & OP_ROWS_CALLS && !w->tally->old;
}

static op_must_check struct op_error *find_sum(struct walker *w, struct op_row *row,
					       struct op_row *callee, uint32_t *index)
{
	OP_TRY(op_table_intern(&w->sums, &(struct sum){ row, callee, NULL, 0 }, index));

	struct sum *sum = sum_at(w, *index);

	if (!callee)
		sum->values = w->tally->old ? row->old_total : row->total;
	else if (!sum->values)
		sum->values = op_rows_alloc(w->tally->rows, w->tally->n_columns, sizeof(uint64_t));
	return sum->values || !callee ? NULL : op_error_nomem();
}

static op_must_check struct op_error *add_step(struct walker *w, uint32_t context, struct step step,
					       uint32_t *index)
{
	struct op_row *row;

	OP_TRY(op_tally_row(w->tally, context, op_frame_at(w->tally->side, step.frame)->symbol,
			    &row));
	OP_TRY(find_sum(w, row, NULL, &step.function));
	step.arc = OP_NONE;
	if (step.parent != OP_NONE && wants_calls(w))
		OP_TRY(find_sum(w, sum_at(w, step_at(w, step.parent)->function)->row, row,
				&step.arc));
	OP_TRY(op_table_intern(&w->steps, &step, index));
	*step_at(w, *index) = step;
	return NULL;
}

static op_must_check struct op_error *
find_step(struct walker *w, const struct op_result_entry *entry, uint32_t *index)
{
	const struct op_result *side = w->tally->side;
	const struct op_context *context = op_context_at(&side->profile, entry->context);
	struct step step = { .app = context->app,
			     .origin = context->origin,
			     .frame = entry->frame };

	*index = OP_NONE;
	while (step.frame != OP_NONE && (*index = op_table_find(&w->steps, &step)) == OP_NONE) {
		OP_TRY(op_vec_push(&w->pending, step.frame));
		step.frame = op_frame_at(side, step.frame)->parent;
	}
	while (w->pending.n) {
		step.frame = w->pending.v[--w->pending.n];
		step.parent = *index;
		OP_TRY(add_step(w, entry->context, step, index));
	}
	return NULL;
}

static void add_once(struct sum *sum, size_t stack, const struct op_result_entry *entry)
{
	if (sum->values && sum->stack != stack + 1)
		sum->values[entry->column] += entry->value;
	sum->stack = stack + 1;
}

static op_must_check struct op_error *add_stacks(struct walker *w)
{
	const struct op_result *side = w->tally->side;

	for (size_t stack = 0; stack < side->entries.n; stack++) {
		const struct op_result_entry *entry = &side->entries.v[stack];
		uint32_t index;

		OP_TRY(find_step(w, entry, &index));
		for (; index != OP_NONE; index = step_at(w, index)->parent) {
			const struct step *step = step_at(w, index);

			add_once(sum_at(w, step->function), stack, entry);
			if (step->arc != OP_NONE)
				add_once(sum_at(w, step->arc), stack, entry);
		}
	}
	return NULL;
}

static op_must_check struct op_error *add_pairs(struct walker *w)
{
	op_vec_each(pair, &w->tally->side->pairs) {
		struct op_row *caller, *callee;
		uint32_t index;

		OP_TRY(op_tally_row(w->tally, pair->context, pair->caller, &caller));
		OP_TRY(op_tally_row(w->tally, pair->context, pair->callee, &callee));
		OP_TRY(find_sum(w, caller, callee, &index));
		sum_at(w, index)->values[pair->column] += pair->value;
	}
	return NULL;
}

static int compare_callers(const void *left, const void *right)
{
	const struct op_call *a = left, *b = right;

	return op_cmp(a->value[0], b->value[0]) ?: op_compare_row_names(a->row, b->row);
}

static int compare_callees(const void *left, const void *right)
{
	const struct op_call *a = left, *b = right;

	return op_cmp(b->value[0], a->value[0]) ?: op_compare_row_names(a->row, b->row);
}

/* On the first call for a list, *@n is the room that it needs. */
static op_must_check struct op_error *append(struct op_rows *rows, struct op_call **list, size_t *n,
					     struct op_call call)
{
	if (!*list) {
		*list = op_rows_alloc(rows, *n, sizeof(call));
		*n = 0;
		if (!*list)
			return op_error_nomem();
	}
	(*list)[(*n)++] = call;
	return NULL;
}

static op_must_check struct op_error *list_calls(struct walker *w)
{
	struct op_rows *rows = w->tally->rows;

	for (uint32_t i = 0; i < w->sums.n; i++) {
		if (sum_at(w, i)->callee) {
			sum_at(w, i)->row->n_callees++;
			sum_at(w, i)->callee->n_callers++;
		}
	}
	for (uint32_t i = 0; i < w->sums.n; i++) {
		const struct sum *arc = sum_at(w, i);

		if (!arc->callee)
			continue;
		OP_TRY(append(rows, &arc->row->callees, &arc->row->n_callees,
			      (struct op_call){ arc->callee, arc->values }));
		OP_TRY(append(rows, &arc->callee->callers, &arc->callee->n_callers,
			      (struct op_call){ arc->row, arc->values }));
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
	op_cleanup(walker_deinit) struct walker w = {
		.tally = tally,
		.steps = OP_TABLE_INIT(struct step, offsetof(struct step, parent)),
		.sums = OP_TABLE_INIT(struct sum, offsetof(struct sum, values)),
	};

	OP_TRY(add_stacks(&w));
	if (!wants_calls(&w))
		return NULL;
	OP_TRY(add_pairs(&w));
	return list_calls(&w);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --tree and --invert: the call tree, top-down or bottom-up. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/calltree.h"
#include "libop/query/compare.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

#define DEFAULT_THRESHOLD 0.5

/* A stack that is being copied into the inverted tree, from its leaf up to its root. */
struct stack_cursor {
	uint32_t from; /* the branch of the top-down tree to copy next */
	uint32_t to; /* the branch of the inverted tree that it has reached */
	uint64_t values[OP_SIDES];
};

/* Without a comparison, all the values of the old side are 0. */
struct tree_view {
	const struct op_result *result;
	uint32_t column;
	struct op_calltree tree;
	op_values self[OP_SIDES], total[OP_SIDES];
	uint64_t whole[OP_SIDES];
	double threshold;
	bool full_names;
};

static void view_deinit(struct tree_view *v)
{
	op_calltree_deinit(&v->tree);
	for (int side = 0; side < OP_SIDES; side++) {
		op_vec_deinit(&v->self[side]);
		op_vec_deinit(&v->total[side]);
	}
}

static double total_percent(const struct tree_view *v, enum op_side side, uint32_t branch)
{
	return op_percent(v->total[side].v[branch], v->whole[side]);
}

static bool shows(const struct tree_view *v, uint32_t branch)
{
	for (enum op_side side = 0; side < OP_SIDES; side++)
		if (v->total[side].v[branch] && total_percent(v, side, branch) >= v->threshold)
			return true;
	return false;
}

static op_must_check struct op_error *copy_frame(struct tree_view *v, struct stack_cursor *c,
						 const struct op_branch *step)
{
	bool sampled = c->to == OP_NONE;

	OP_TRY(op_table_intern(&v->tree.branches,
			       &(struct op_branch){ .parent = c->to, .function = step->function },
			       &c->to));
	for (int side = 0; side < OP_SIDES; side++) {
		OP_TRY(op_vec_resize(&v->total[side], v->tree.branches.n));
		OP_TRY(op_vec_resize(&v->self[side], v->tree.branches.n));
		v->total[side].v[c->to] += c->values[side];
		v->self[side].v[c->to] += sampled ? c->values[side] : 0;
	}
	c->from = step->parent;
	return NULL;
}

/*
 * Inverts the tree one level at a time, and stops below branches that miss the threshold. The full
 * inverted tree could have a size quadratic in that of the original.
 */
static op_must_check struct op_error *invert(struct tree_view *v)
{
	op_cleanup(op_table_deinit) struct op_table top_down = v->tree.branches;
	op_auto_vec OP_VEC(struct stack_cursor) cursors = { 0 };

	v->tree.branches = OP_TABLE_INIT(struct op_branch, sizeof(struct op_branch));
	for (uint32_t i = 0; i < top_down.n; i++) {
		struct stack_cursor cursor = { .from = i, .to = OP_NONE };

		for (int side = 0; side < OP_SIDES; side++)
			cursor.values[side] = v->self[side].v[i];
		if (cursor.values[OP_SIDE_NEW] || cursor.values[OP_SIDE_OLD])
			OP_TRY(op_vec_push(&cursors, cursor));
	}
	for (int side = 0; side < OP_SIDES; side++)
		v->self[side].n = 0;
	while (cursors.n) {
		op_vec_each(c, &cursors)
			OP_TRY(copy_frame(v, c, op_table_at(&top_down, c->from)));
		op_vec_keep(c, &cursors, c->from != OP_NONE && shows(v, c->to));
	}
	return NULL;
}

static void put_total(struct op_buffer *b, const struct tree_view *v, enum op_side side,
		      uint32_t branch)
{
	op_put_format(b, "%-9" PRIu64 "%6.2f%%  ", v->total[side].v[branch],
		      total_percent(v, side, branch));
}

static void put_self(struct op_buffer *b, const struct tree_view *v, enum op_side side,
		     uint32_t branch)
{
	if (v->self[side].v[branch])
		op_put_format(b, "%6.2f%%  ", op_percent(v->self[side].v[branch], v->whole[side]));
	else
		op_put_format(b, "%7s  ", "-");
}

static void put_branch(struct op_buffer *b, const struct tree_view *v, uint32_t branch)
{
	const struct op_callee *function = op_branch_function(&v->tree, branch);

	put_total(b, v, OP_SIDE_NEW, branch);
	put_self(b, v, OP_SIDE_NEW, branch);
	if (v->result->old) {
		bool noise = op_is_noise(v->result, v->column, v->total[OP_SIDE_OLD].v[branch],
					 v->total[OP_SIDE_NEW].v[branch]);

		put_total(b, v, OP_SIDE_OLD, branch);
		put_self(b, v, OP_SIDE_OLD, branch);
		op_put_format(b, "%+7.2f%s  ",
			      total_percent(v, OP_SIDE_NEW, branch) -
				      total_percent(v, OP_SIDE_OLD, branch),
			      noise ? "~" : " ");
	}
	op_put_format(b, "%*s", (int)v->tree.depths.v[branch], "");
	op_put_printable(b, function->name, NULL);
	if (!(function->symbol->flags & OP_SYMBOL_MARK)) {
		const char *image =
			v->full_names ? op_symbol_path(function->symbol) : function->image;
		bool bracketed = *image == '[';

		op_put_between(b, bracketed ? "  " : "  [", image, bracketed ? "" : "]");
	}
	op_put_text(b, "\n");
}

static void put_titles(struct op_buffer *b, const struct tree_view *v, bool inverted)
{
	op_put_header(b, v->result, "");
	op_put_format(b, "Branches with at least %g%% of %" PRIu64 " %s", v->threshold,
		      v->whole[OP_SIDE_NEW], op_unit_name(v->result->columns.v[v->column].unit));
	if (v->result->old)
		op_put_format(b,
			      ", or of the old %" PRIu64
			      "\nA change is in points of the total %%; ~ marks one within noise",
			      v->whole[OP_SIDE_OLD]);
	op_put_format(b, "\ntotal    total %%   self %%  %sfunction, then its %s\n",
		      v->result->old ? "old total  old %  old self  change   " : "",
		      inverted ? "callers" : "callees");
}

/* Siblings go by their larger share, so that what has vanished stands where it stood. */
static op_must_check struct op_error *order_branches(struct tree_view *v)
{
	op_auto_vec op_values ranks = { 0 };
	double scale = (double)v->whole[OP_SIDE_NEW] / (double)(v->whole[OP_SIDE_OLD] ?: 1);

	for (uint32_t i = 0; i < v->tree.branches.n; i++)
		OP_TRY(op_vec_push(&ranks,
				   op_max(v->total[OP_SIDE_NEW].v[i],
					  (uint64_t)(scale * (double)v->total[OP_SIDE_OLD].v[i]))));
	return op_calltree_order(&v->tree, ranks.v);
}

struct op_error *op_report_tree(const struct op_report *report)
{
	op_auto_buffer struct op_buffer b = { 0 };
	op_cleanup(view_deinit) struct tree_view v = {
		.result = report->result,
		.column = op_report_one_column(report),
		.threshold =
			report->args.has_threshold ? report->args.threshold : DEFAULT_THRESHOLD,
		.full_names = report->long_filenames,
	};

	OP_TRY(op_calltree_init(&v.tree, v.result, op_report_line_flags(report)));
	for (enum op_side side = 0; side < OP_SIDES; side++) {
		if (v.tree.sides[side])
			v.whole[side] = v.tree.sides[side]->columns.v[v.column].total;
		OP_TRY(op_calltree_self(&v.tree, side, v.column, &v.self[side]));
		if (report->invert)
			continue;
		OP_TRY(op_calltree_self(&v.tree, side, v.column, &v.total[side]));
		op_calltree_accumulate(&v.tree, v.total[side].v);
	}
	if (report->invert)
		OP_TRY(invert(&v));
	OP_TRY(order_branches(&v));
	if (!report->no_header)
		put_titles(&b, &v, report->invert);
	op_vec_each(branch, &v.tree.order) {
		if (shows(&v, *branch))
			put_branch(&b, &v, *branch);
		OP_TRY(op_write_buffer(report->out, &b));
	}
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --tree and --invert: the call tree, top-down or bottom-up. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/calltree.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

#define DEFAULT_THRESHOLD 0.5

/* A stack that is being copied into the inverted tree, from its leaf up to its root. */
struct stack_cursor {
	uint32_t from; /* the branch of the top-down tree to copy next */
	uint32_t to; /* the branch of the inverted tree that it has reached */
	uint64_t value;
};

struct tree_view {
	struct op_calltree tree;
	op_values self, total;
	uint64_t whole;
	double threshold;
	bool full_names;
};

static void view_deinit(struct tree_view *v)
{
	op_calltree_deinit(&v->tree);
	op_vec_deinit(&v->self);
	op_vec_deinit(&v->total);
}

static bool shows(const struct tree_view *v, uint32_t branch)
{
	return v->total.v[branch] && op_percent(v->total.v[branch], v->whole) >= v->threshold;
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
	for (uint32_t i = 0; i < top_down.n; i++)
		if (v->self.v[i])
			OP_TRY(op_vec_push(&cursors,
					   (struct stack_cursor){ .from = i,
								  .to = OP_NONE,
								  .value = v->self.v[i] }));
	v->self.n = v->total.n = 0;
	while (cursors.n) {
		op_vec_each(c, &cursors) {
			const struct op_branch *step = op_table_at(&top_down, c->from);
			bool sampled = c->to == OP_NONE;

			OP_TRY(op_table_intern(
				&v->tree.branches,
				&(struct op_branch){ .parent = c->to, .function = step->function },
				&c->to));
			OP_TRY(op_vec_resize(&v->total, v->tree.branches.n));
			OP_TRY(op_vec_resize(&v->self, v->tree.branches.n));
			v->total.v[c->to] += c->value;
			v->self.v[c->to] += sampled ? c->value : 0;
			c->from = step->parent;
		}
		op_vec_keep(c, &cursors, c->from != OP_NONE && shows(v, c->to));
	}
	return NULL;
}

static void put_branch(struct op_buffer *b, const struct tree_view *v, uint32_t branch)
{
	const struct op_callee *function = op_branch_function(&v->tree, branch);

	op_put_format(b, "%-9" PRIu64 "%6.2f%%  ", v->total.v[branch],
		      op_percent(v->total.v[branch], v->whole));
	if (v->self.v[branch])
		op_put_format(b, "%6.2f%%", op_percent(v->self.v[branch], v->whole));
	else
		op_put_format(b, "%7s", "-");
	op_put_format(b, "  %*s", (int)v->tree.depths.v[branch], "");
	op_put_printable(b, function->name, NULL);
	if (!(function->symbol->flags & OP_SYMBOL_MARK)) {
		const char *image =
			v->full_names ? op_symbol_path(function->symbol) : function->image;
		bool bracketed = *image == '[';

		op_put_between(b, bracketed ? "  " : "  [", image, bracketed ? "" : "]");
	}
	op_put_text(b, "\n");
}

struct op_error *op_report_tree(const struct op_report *report)
{
	uint32_t column = op_report_one_column(report);
	op_auto_buffer struct op_buffer b = { 0 };
	op_cleanup(view_deinit) struct tree_view v = {
		.whole = report->result->columns.v[column].total,
		.threshold =
			report->args.has_threshold ? report->args.threshold : DEFAULT_THRESHOLD,
		.full_names = report->long_filenames,
	};

	OP_TRY(op_calltree_init(&v.tree, report->result, op_report_line_flags(report)));
	OP_TRY(op_calltree_self(&v.tree, OP_SIDE_NEW, column, &v.self));
	if (report->invert) {
		OP_TRY(invert(&v));
	} else {
		OP_TRY(op_calltree_self(&v.tree, OP_SIDE_NEW, column, &v.total));
		op_calltree_accumulate(&v.tree, v.total.v);
	}
	OP_TRY(op_calltree_order(&v.tree, v.total.v));
	if (!report->no_header) {
		op_put_header(&b, report->result, "");
		op_put_format(&b, "Branches with at least %g%% of %" PRIu64 " %s\n", v.threshold,
			      v.whole, op_unit_name(report->result->columns.v[column].unit));
		op_put_format(&b, "total    total %%   self %%  function, then its %s\n",
			      report->invert ? "callers" : "callees");
	}
	op_vec_each(branch, &v.tree.order) {
		if (shows(&v, *branch))
			put_branch(&b, &v, *branch);
		OP_TRY(op_write_buffer(report->out, &b));
	}
	return NULL;
}

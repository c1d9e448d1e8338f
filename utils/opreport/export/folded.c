// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks: "thread;outermost;...;leaf COUNT", or in a comparison "... OLD NEW". */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/calltree.h"
#include "libop/query/compare.h"
#include "utils/opreport/report.h"

struct op_error *op_report_folded(const struct op_report *report)
{
	op_auto_calltree struct op_calltree tree = { 0 };
	op_auto_vec op_values new = { 0 }, old = { 0 };
	op_auto_vec OP_VEC(size_t) lengths = { 0 }; /* the length of the line up to each depth */
	op_auto_buffer struct op_buffer line = { 0 };
	uint32_t column = op_report_one_column(report);

	OP_TRY(op_calltree_init(&tree, report->result,
				OP_CALLTREE_THREADS | OP_CALLTREE_NAMES_ONLY |
					op_report_line_flags(report)));
	OP_TRY(op_calltree_order(&tree, NULL));
	OP_TRY(op_calltree_self(&tree, OP_SIDE_NEW, column, &new));
	OP_TRY(op_calltree_self(&tree, OP_SIDE_OLD, column, &old));
	op_vec_each(branch, &tree.order) {
		const struct op_callee *function = op_branch_function(&tree, *branch);

		OP_TRY(op_vec_resize(&lengths, tree.depths.v[*branch]));
		op_buffer_cut(&line, lengths.n ? lengths.v[lengths.n - 1] : 0);
		op_put_text(&line, line.size ? ";" : "");
		/* Stacks that were imported without a thread leave as they came. */
		if (lengths.n || strcmp(function->name, OP_IMPORTED_NAME) != 0)
			op_put_printable(&line, function->name, ";");
		if (function->symbol && function->symbol->flags & OP_SYMBOL_KERNEL)
			op_put_text(&line, "_[k]");
		OP_TRY(op_buffer_error(&line));
		OP_TRY(op_vec_push(&lengths, line.size));
		if (!new.v[*branch] && !old.v[*branch])
			continue;
		fwrite(line.data, 1, line.size, report->out);
		if (report->mark_noise &&
		    op_is_noise(report->result, column, old.v[*branch], new.v[*branch]))
			fputs(";[noise]", report->out);
		if (report->result->old)
			fprintf(report->out, " %" PRIu64, old.v[*branch]);
		fprintf(report->out, " %" PRIu64 "\n", new.v[*branch]);
	}
	return NULL;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport -c: a block for each function, with its callers above it and its callees below. */
#include "utils/opreport/text/symbol_table.h"

#define RULE "-------------------------------------------------------------------------------\n"

/* Prints the callers of @row or its callees. The latter include a line for its own samples. */
static op_must_check struct op_error *put_calls(struct op_symbol_table *table,
						struct op_line_group *group,
						const struct op_row *row, bool callees)
{
	op_auto_vec OP_VEC(uint64_t) whole = { 0 };
	size_t n = callees ? row->n_callees + 1 : row->n_callers;
	size_t self = callees ? op_self_position(row) : n;

	OP_TRY(op_vec_resize(&whole, table->report->result->columns.n));
	for (size_t i = 0; i < n; i++) {
		struct op_call call = callees ? op_callee_at(row, self, i) : row->callers[i];

		for (size_t column = 0; column < whole.n; column++)
			whole.v[column] += call.value[column];
	}
	OP_TRY(op_line_group_begin(table, group, whole.v));
	for (size_t i = 0; i < n; i++) {
		struct op_call call = callees ? op_callee_at(row, self, i) : row->callers[i];
		struct op_line line = { .row = call.row,
					.values = call.value,
					.group = group,
					.indented = true,
					.self = i == self };

		OP_TRY(op_symbol_table_line(table, &line));
	}
	return NULL;
}

struct op_error *op_report_callgraph(const struct op_report *report)
{
	op_cleanup(op_symbol_table_deinit) struct op_symbol_table table = { 0 };
	struct op_line_group functions = { 0 }, calls = { 0 };

	OP_TRY(op_symbol_table_begin(&table, report, OP_ROWS_CALLS));
	OP_TRY(op_line_group_begin(&table, &functions, table.rows.totals));
	fputs(RULE, report->out);
	op_vec_each(row, &table.rows) {
		struct op_line line = { .row = *row, .values = (*row)->self, .group = &functions };

		OP_TRY(put_calls(&table, &calls, *row, false));
		OP_TRY(op_symbol_table_line(&table, &line));
		OP_TRY(put_calls(&table, &calls, *row, true));
		fputs(RULE, report->out);
	}
	return NULL;
}

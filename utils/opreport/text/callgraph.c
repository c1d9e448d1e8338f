// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport -c: a block for each function, with its callers above it and its callees below. */
#include "utils/opreport/text/symbol_table.h"

#define RULE "-------------------------------------------------------------------------------\n"

struct graph {
	struct op_symbol_table table;
	struct op_line_group functions, calls;
	uint64_t *whole; /* for each column, the total of the callers or callees being printed */
};

static void graph_deinit(struct graph *g)
{
	op_symbol_table_deinit(&g->table);
}

/* Prints the callers of @row or its callees. The latter include a line for its own samples. */
static op_must_check struct op_error *put_calls(struct graph *g, const struct op_row *row,
						bool callees)
{
	size_t n_columns = g->table.report->result->columns.n;
	size_t n = callees ? row->n_callees + 1 : row->n_callers;
	size_t self = callees ? op_self_position(row) : n;

	memset(g->whole, 0, n_columns * sizeof(*g->whole));
	for (size_t i = 0; i < n; i++) {
		struct op_call call = callees ? op_callee_at(row, self, i) : row->callers[i];

		for (size_t column = 0; column < n_columns; column++)
			g->whole[column] += call.value[column];
	}
	OP_TRY(op_line_group_begin(&g->table, &g->calls, g->whole));
	for (size_t i = 0; i < n; i++) {
		struct op_call call = callees ? op_callee_at(row, self, i) : row->callers[i];
		struct op_line line = { .row = call.row,
					.values = call.value,
					.group = &g->calls,
					.indented = true,
					.self = i == self };

		OP_TRY(op_symbol_table_line(&g->table, &line));
	}
	return NULL;
}

struct op_error *op_report_callgraph(const struct op_report *report)
{
	op_cleanup(graph_deinit) struct graph g = { 0 };

	OP_TRY(op_symbol_table_begin(&g.table, report, OP_ROWS_CALLS));
	OP_TRY(op_line_group_begin(&g.table, &g.functions, g.table.rows.totals));
	g.whole = op_rows_alloc(&g.table.rows, report->result->columns.n, sizeof(*g.whole));
	if (!g.whole)
		return op_error_nomem();
	fputs(RULE, report->out);
	op_vec_each(row, &g.table.rows) {
		OP_TRY(put_calls(&g, *row, false));
		OP_TRY(op_symbol_table_line(&g.table, &(struct op_line){ .row = *row,
									 .values = (*row)->self,
									 .group = &g.functions }));
		OP_TRY(put_calls(&g, *row, true));
		fputs(RULE, report->out);
	}
	return NULL;
}

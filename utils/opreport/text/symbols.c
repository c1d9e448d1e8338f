// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport -l, -d and --children: a line for each function, and with -d for each address. */
#include "utils/opreport/text/symbol_table.h"

struct op_error *op_report_symbols(const struct op_report *report)
{
	op_cleanup(op_symbol_table_deinit) struct op_symbol_table table = { 0 };
	struct op_line_group symbols = { 0 }, addresses = { 0 };

	OP_TRY(op_symbol_table_begin(&table, report,
				     report->details  ? OP_ROWS_DETAILS :
				     report->children ? OP_ROWS_INCLUSIVE :
							0));
	OP_TRY(op_line_group_begin(&table, &symbols, table.rows.totals));
	op_vec_each(it, &table.rows) {
		const struct op_row *row = *it;
		struct op_line line = { .row = row, .values = row->self, .group = &symbols };

		OP_TRY(op_symbol_table_line(&table, &line));
		OP_TRY(op_line_group_begin(&table, &addresses, row->self));
		for (size_t i = 0; i < row->n_addresses; i++) {
			line.address = &row->addresses[i];
			line.values = line.address->self;
			line.group = &addresses;
			line.indented = true;
			OP_TRY(op_symbol_table_line(&table, &line));
		}
	}
	return NULL;
}

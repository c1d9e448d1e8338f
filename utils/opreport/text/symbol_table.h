/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of the reports by symbol. One table of fields gives their titles and their cells. */
#ifndef OP_UTILS_OPREPORT_TEXT_SYMBOL_TABLE_H
#define OP_UTILS_OPREPORT_TEXT_SYMBOL_TABLE_H

#include "utils/opreport/report.h"

struct op_symbol_table {
	const struct op_report *report;
	struct op_rows rows; /* sorted, and without those under the threshold */
	uint32_t shown; /* the fields that this report has */
	int address_digits;
	uint64_t *old_totals;
	struct op_buffer text; /* not written yet */
};

/* Lines whose percentages have the same denominator, and that share their cumulative sums. */
struct op_line_group {
	const uint64_t *whole;
	uint64_t *sums;
};

struct op_line {
	const struct op_row *row;
	const uint64_t *values;
	struct op_line_group *group;
	const struct op_address *address; /* for a line of -d, which has no names; else NULL */
	bool indented, self;
};

/* Sums, filters and sorts the rows into a zeroed @table, and writes the header. */
op_must_check struct op_error *op_symbol_table_begin(struct op_symbol_table *table,
						     const struct op_report *report,
						     uint32_t rows_flags);
/* Starts a zeroed group, or resets one that was used before. */
op_must_check struct op_error *op_line_group_begin(struct op_symbol_table *table,
						   struct op_line_group *group,
						   const uint64_t *whole);
op_must_check struct op_error *op_symbol_table_line(struct op_symbol_table *table,
						    const struct op_line *line);
void op_symbol_table_deinit(struct op_symbol_table *table);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of summing a result into rows, which rows.c and calls.c share. */
#ifndef OP_QUERY_TALLY_H
#define OP_QUERY_TALLY_H

#include "libop/query/rows.h"

struct op_tally {
	struct op_rows *rows;
	uint32_t flags; /* enum op_rows_flag */
	size_t n_columns;
	const struct op_result *side; /* the result whose entries are being added */
	bool old; /* @side is the old side of a comparison */
	struct op_table by_symbol, by_function;
	struct op_strings names;
};

/* Finds or adds the row for one of the current side's symbols. */
op_must_check struct op_error *op_tally_row(struct op_tally *tally, uint32_t context,
					    uint32_t symbol, struct op_row **row);
/* Adds the current side's stacks and pairs to the totals and calls that the flags ask for. */
op_must_check struct op_error *op_tally_calls(struct op_tally *tally);
/* The default order of two rows with equal counts. */
int op_compare_row_names(const struct op_row *a, const struct op_row *b);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What ocount has counted, and how it is printed. */
#ifndef OP_UTILS_OCOUNT_OCOUNT_H
#define OP_UTILS_OCOUNT_OCOUNT_H

#include "libop/event/counter.h"

/* One line of output: an event, on one CPU or in one thread if those are kept separate. */
struct op_counted_row {
	const char *event;
	int place; /* the CPU or thread ID; printed only if the table has a place_title */
	uint64_t count;
	uint64_t enabled_ns, running_ns;
};

struct op_count_table {
	OP_VEC(struct op_counted_row) rows;
	const char *subject; /* what was counted, such as "the whole system" */
	const char *place_title; /* the title of the CPU or thread column; NULL if there is none */
	uint64_t elapsed_ns;
	uint32_t interval_ms; /* 0 unless a table is printed at each interval */
};

void op_count_print(FILE *out, const struct op_count_table *table);
void op_count_print_brief(FILE *out, const struct op_count_table *table);

#endif

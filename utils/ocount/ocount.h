/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What ocount has counted, and how it is printed. */
#ifndef OP_UTILS_OCOUNT_OCOUNT_H
#define OP_UTILS_OCOUNT_OCOUNT_H

#include "libop/event/counter.h"

/* One line of output: an event, and with separation a CPU or thread. */
struct op_counted_row {
	const char *event;
	int place; /* -1 without separation */
	uint64_t count;
	uint64_t enabled_ns, running_ns;
};

struct op_count_table {
	OP_VEC(struct op_counted_row) rows;
	const char *subject; /* "the whole system" */
	const char *place_title; /* NULL without separation */
	uint64_t elapsed_ns;
	uint32_t interval_ms; /* 0 unless the table is one of a series */
};

void op_count_print(FILE *out, const struct op_count_table *table);
void op_count_print_brief(FILE *out, const struct op_count_table *table);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ocount's command line, what it has counted, and how that is printed. */
#ifndef OP_UTILS_OCOUNT_OCOUNT_H
#define OP_UTILS_OCOUNT_OCOUNT_H

#include "libop/event/counter.h"
#include "utils/common/cli.h"

enum op_count_scope {
	OP_COUNT_COMMAND,
	OP_COUNT_SYSTEM,
	OP_COUNT_CPUS,
	OP_COUNT_PROCESSES,
	OP_COUNT_THREADS
};

struct op_count_args {
	enum op_count_scope scope;
	const char **command; /* in another scope than its own, it only says how long to count */
	struct op_ids ids; /* of the CPUs, processes or threads */
	struct op_buffer subject; /* what is being counted, as the heading names it */
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n_events;
	uint32_t interval_ms; /* 0 unless a table is printed at each interval */
	uint64_t n_intervals; /* 0 for no limit */
	char *output;
	unsigned int n_scopes; /* how many options have chosen a scope; only one may */
	bool by_cpu, by_thread, brief, verbose;
	bool done; /* the help or the version was printed, so ocount should exit */
};

extern const struct poptOption op_count_options[];

/* Parses the command line into a zeroed @args, which points into @popt afterwards. */
op_must_check struct op_error *op_count_args_parse(struct op_count_args *args, poptContext popt);
void op_count_args_deinit(struct op_count_args *args);

/* One line of output: an event, on one CPU or in one thread if those are kept separate. */
struct op_counted_row {
	const char *event;
	int place; /* the CPU or thread ID; printed only if the table has a place_title */
	uint64_t count;
	uint64_t enabled_ns, running_ns;
};

struct op_count_table {
	OP_VEC(struct op_counted_row) rows;
	const struct op_count_args *args;
	const char *place_title; /* the title of the CPU or thread column; NULL if there is none */
	uint64_t elapsed_ns;
};

void op_count_print(FILE *out, const struct op_count_table *table);
void op_count_print_brief(FILE *out, const struct op_count_table *table);

#endif

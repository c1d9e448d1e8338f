/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ocount's command line. */
#ifndef OP_UTILS_OCOUNT_ARGS_H
#define OP_UTILS_OCOUNT_ARGS_H

#include "libop/base/buffer.h"
#include "libop/event/counter.h"
#include "utils/common/options.h"

enum op_count_scope {
	OP_COUNT_COMMAND,
	OP_COUNT_SYSTEM,
	OP_COUNT_CPUS,
	OP_COUNT_PROCESSES,
	OP_COUNT_THREADS
};

struct op_count_args {
	enum op_count_scope scope;
	const char **command;
	struct op_ids ids; /* of the CPUs, processes or threads */
	struct op_buffer subject; /* what is being counted, as the heading names it */
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n_events;
	uint32_t interval_ms;
	uint64_t n_intervals; /* 0 for no limit */
	char *output;
	bool separate, brief, verbose;
	bool done; /* the help or the version was printed, so ocount should exit */
};

extern const struct poptOption op_count_options[];

/* Parses the command line into a zeroed @args, which points into @popt afterwards. */
op_must_check struct op_error *op_count_args_parse(struct op_count_args *args, poptContext popt);
void op_count_args_deinit(struct op_count_args *args);

#endif

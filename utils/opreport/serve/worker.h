/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each request is answered by a child process. Whatever the query used is then returned to the
 * system when it ends, and a query that nobody waits for can be dropped at any point.
 */
#ifndef OP_UTILS_OPREPORT_SERVE_WORKER_H
#define OP_UTILS_OPREPORT_SERVE_WORKER_H

#include <sys/types.h>

#include "utils/opreport/serve/request.h"

struct op_query_worker {
	pid_t pid; /* 0 if none runs */
	int done; /* hangs up when the child ends */
	int answer; /* a file in memory */
};

#define OP_QUERY_WORKER_INIT ((struct op_query_worker){ .done = -1, .answer = -1 })

op_must_check struct op_error *op_query_worker_start(struct op_query_worker *worker,
						     const struct op_query *asked,
						     const struct op_page_request *request);
/* Call this once @done has hung up. If it succeeds, @answer holds the whole answer. */
op_must_check struct op_error *op_query_worker_finish(struct op_query_worker *worker);
/* Kills the child if it still runs, and closes the descriptors. */
void op_query_worker_deinit(struct op_query_worker *worker);

#endif

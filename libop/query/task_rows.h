/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums of a result's entries by process, and by the name of the thread. Both leave no entry out. */
#ifndef OP_QUERY_TASK_ROWS_H
#define OP_QUERY_TASK_ROWS_H

#include "libop/query/result.h"

struct op_task_row {
	const char *app, *started_as; /* as in struct op_context */
	const char *thread; /* "" in the rows by process */
	/*
	 * One program in one process. The pid is OP_NONE in the rows by thread, and in those that sum
	 * up the processes of @app that were not kept. Then the host and the cgroup are "".
	 */
	struct op_profile_process process;
	const char *host;
	const char *cgroup; /* the one in which it had most samples */
	uint64_t *values; /* by column */
};

/* The rows are sorted by their first column, the largest first. */
struct op_task_rows {
	struct op_task_row *v;
	size_t n, cap;
	uint64_t *values;
};

/* @rows must be zeroed. The result must be of a query with OP_WANT_PROCESSES. */
op_must_check struct op_error *op_rows_by_process(const struct op_result *result,
						  struct op_task_rows *rows);
/* Fails if a session has no names of threads. */
op_must_check struct op_error *op_rows_by_thread(const struct op_result *result,
						 struct op_task_rows *rows);
void op_task_rows_deinit(struct op_task_rows *rows);
#define op_auto_task_rows op_cleanup(op_task_rows_deinit)

/* The name of the row's user; or NULL if that is unknown, or it was recorded on another host. */
const char *op_task_row_user(const struct op_task_row *row);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The processes and threads of a perf.data, for the collector's op_capture(). The daemon's own table
 * fills its gaps from /proc, which knows nothing of a past recording; this one has only the notes.
 */
#ifndef OP_DAEMON_IMPORT_PERF_TASKS_H
#define OP_DAEMON_IMPORT_PERF_TASKS_H

#include "daemon/collect/tasks.h"
#include "daemon/import/perf_images.h"

/* All but @images starts as zero. */
struct op_perf_tasks {
	struct op_perf_images *images;
	struct op_map processes, threads;
	uint64_t n_programs;
};

void op_perf_tasks_deinit(struct op_perf_tasks *tasks);
/* Applies the record of a fork, an exec, a rename or a process's mapping. */
op_must_check struct op_error *op_perf_tasks_note(struct op_perf_tasks *tasks,
						  const struct op_imported_record *note);
/* Finds the thread of a sample. */
op_must_check struct op_error *op_perf_tasks_find(struct op_perf_tasks *tasks,
						  const struct op_record *record,
						  struct op_thread **out);

#endif

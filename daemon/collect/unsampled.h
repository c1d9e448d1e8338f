/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the applications whose CPU time has no samples, on a source whose timers belong to tasks.
 *
 * The kernel gives only the total of that time. So the clock of each process is read now and then,
 * and compared with its samples. One that ends too soon for either is counted as a short run.
 * Samples of cycles have no known length, so for those only the time in a denied kernel is found.
 */
#ifndef OP_DAEMON_COLLECT_UNSAMPLED_H
#define OP_DAEMON_COLLECT_UNSAMPLED_H

#include "daemon/collect/tasks.h"
#include "daemon/source/source.h"
#include "daemon/write/queue.h"
#include "libop/profile/coverage.h"

/* A zeroed tracker does nothing. */
struct op_unsampled_tracker {
	struct op_queue *queue;
	const struct op_event *clock; /* NULL if there is none, or it is not each task's own */
	uint32_t event; /* the clock's index */
	bool kernel_denied, paused;
	struct op_map accounts; /* by tgid */
	uint64_t poll_due;
	/* Of the whole run: the weight of its samples, the source's statistics and the applications. */
	uint64_t weight;
	struct op_profile totals;
};

void op_unsampled_init(struct op_unsampled_tracker *tracker, struct op_queue *queue,
		       const struct op_source *source, const struct op_source_config *config);
void op_unsampled_deinit(struct op_unsampled_tracker *tracker);

/* Takes every record, in time order. */
void op_unsampled_note(struct op_unsampled_tracker *tracker, const struct op_tasks *tasks,
		       const struct op_record *record);
/* Reads the clocks, if that is due. The records must have reached @now. */
void op_unsampled_poll(struct op_unsampled_tracker *tracker, const struct op_tasks *tasks,
		       uint64_t now);
/* Time that passes while sampling is paused is not missed. */
void op_unsampled_pause(struct op_unsampled_tracker *tracker, const struct op_tasks *tasks,
			bool paused);

/* The coverage of the run so far. It points into @tracker. */
struct op_coverage op_unsampled_coverage(const struct op_unsampled_tracker *tracker);

#endif

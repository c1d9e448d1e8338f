/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Measures the CPU time that samples of cycles stand for.
 *
 * Neither their number nor their weight tells it: the kernel shortens the period on a quiet CPU,
 * and a cycle has no fixed length. So after a pass, the clock of each process that was sampled is
 * read, and the writer thread shares out what it has gained among those samples, by their weights.
 * A process that has gone by then is given the time that its cycles took before, or that others' did.
 */
#ifndef OP_DAEMON_COLLECT_CPU_TIME_H
#define OP_DAEMON_COLLECT_CPU_TIME_H

#include "daemon/collect/tasks.h"
#include "daemon/source/source.h"
#include "daemon/write/queue.h"

struct op_cpu_account;

/* A zeroed tracker does nothing. */
struct op_cpu_time_tracker {
	struct op_queue *queue;
	const struct op_settings *settings;
	const struct op_event *events;
	uint32_t cycles; /* a bit for each event that op_event_is_cycles() */
	bool kernel_denied, has_settled;
	struct op_map accounts; /* by process and event */
	OP_VEC(struct op_cpu_account *) sampled; /* since they were last settled */
	struct op_cycle_length measured[OP_EVENTS_MAX];
	double own_cycle_ns[OP_EVENTS_MAX]; /* in the daemon; 0 until it is needed */
	uint64_t settle_due;
};

void op_cpu_time_init(struct op_cpu_time_tracker *tracker, struct op_queue *queue,
		      const struct op_source *source, const struct op_source_config *config);
void op_cpu_time_deinit(struct op_cpu_time_tracker *tracker);

/* Call this as sampling starts or resumes. The time that processes have used so far is left out. */
void op_cpu_time_start(struct op_cpu_time_tracker *tracker);
/* Takes each sample before it is queued, and marks those that will be given a time. */
void op_cpu_time_sample(struct op_cpu_time_tracker *tracker, struct op_hit *hit);
void op_cpu_time_fork(struct op_cpu_time_tracker *tracker, uint32_t tgid);
/* Queues the times of the samples so far. Call these two only at the end of a pass. */
void op_cpu_time_flush(struct op_cpu_time_tracker *tracker);
/* Does so if it is due. */
void op_cpu_time_poll(struct op_cpu_time_tracker *tracker, uint64_t now);
/* Forgets the processes that have ended. */
void op_cpu_time_sweep(struct op_cpu_time_tracker *tracker, const struct op_tasks *tasks);

#endif

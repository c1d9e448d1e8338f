/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measures off-CPU time, by pairing each switch out of a thread with its next switch in. */
#ifndef OP_DAEMON_COLLECT_OFF_CPU_H
#define OP_DAEMON_COLLECT_OFF_CPU_H

#include "daemon/collect/capture.h"
#include "daemon/write/queue.h"

struct op_off_cpu_tracker {
	struct op_queue *queue;
	struct op_map waits; /* by tid */
	uint32_t event;
	uint64_t flushed_at;
	size_t plain_bytes, packed_bytes; /* what the frames of all waits take, in either form */
};

/**
 * op_off_cpu_switch_out() - a thread leaves its CPU
 * @hit: its stack, which stands for @hit->weight switches. A weight of 0 means that there is no
 *	stack. A source that times every switch sends such a record after any that has the stack.
 */
op_must_check struct op_error *op_off_cpu_switch_out(struct op_off_cpu_tracker *off_cpu,
						     const struct op_hit *hit, bool runnable);
void op_off_cpu_switch_in(struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t time);
void op_off_cpu_exit(struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t time);
/* Counts the waits that are still going on, up to @time. */
void op_off_cpu_flush(struct op_off_cpu_tracker *off_cpu, uint64_t time);
/* Drops all waits. After switches were lost, one that looks unfinished may have ended long ago. */
void op_off_cpu_discard(struct op_off_cpu_tracker *off_cpu);

#endif

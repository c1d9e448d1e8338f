/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Time spent off the CPU: pairs each thread's departure with its return. */
#ifndef OP_DAEMON_COLLECT_OFF_CPU_H
#define OP_DAEMON_COLLECT_OFF_CPU_H

#include "daemon/collect/capture.h"
#include "daemon/write/queue.h"

struct op_blocked {
	struct op_queue *queue;
	struct op_map waits; /* by tid */
	uint32_t event;
};

/**
 * op_blocked_out() - a thread leaves its CPU
 * @hit: where it is, standing for @hit->weight switches. A weight of 0 is a bare switch, with no
 *	stack: a source that times all switches sends one after any record with the stack.
 */
op_must_check struct op_error *op_blocked_out(struct op_blocked *blocked, const struct op_hit *hit,
					      bool runnable);
void op_blocked_in(struct op_blocked *blocked, uint32_t tid, uint64_t time);
void op_blocked_exit(struct op_blocked *blocked, uint32_t tid, uint64_t time);
/* Counts the waits that are still going on, up to @time. */
void op_blocked_flush(struct op_blocked *blocked, uint64_t time);
/* After switches went unrecorded: a wait that looks unfinished may have ended long ago. */
void op_blocked_forget(struct op_blocked *blocked);

#endif

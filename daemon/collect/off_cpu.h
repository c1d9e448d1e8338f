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
void op_off_cpu_exit(struct op_off_cpu_tracker *off_cpu, uint32_t tid);
/* Counts the waits that are still going on, up to @time. */
void op_off_cpu_flush(struct op_off_cpu_tracker *off_cpu, uint64_t time);
/*
 * Switches were lost some time after @time, so a wait that looks unfinished may have ended. Each is
 * counted up to then. One that was found before goes on if it is found again.
 */
void op_off_cpu_lose(struct op_off_cpu_tracker *off_cpu, uint64_t time);
/* The memory of the stacks of waits that have ended, and that the writer thread has yet to count. */
size_t op_off_cpu_backlog(const struct op_off_cpu_tracker *off_cpu);
/* Drops all waits. */
void op_off_cpu_discard(struct op_off_cpu_tracker *off_cpu);

/* The rest is for waits that are found by looking at threads, as blocked.h describes. */

struct op_found_wait {
	uint64_t asked_at; /* as given to op_off_cpu_expect() */
	uint64_t switches; /* the thread's count, which stays the same throughout one wait */
	bool runnable;
	bool is_partial; /* more of its stack may follow */
};

/* Adds the threads whose waits began before @time, have no stack, and have not been looked at. */
op_must_check struct op_error *op_off_cpu_list_stackless(const struct op_off_cpu_tracker *off_cpu,
							 uint64_t time, struct op_ids *tids);
/* Thread @tid will be looked at. The source reports its first switch in after @asked_at. */
op_must_check struct op_error *op_off_cpu_expect(struct op_off_cpu_tracker *off_cpu, uint32_t tid,
						 uint64_t asked_at);
/* Whether it has not switched since, and no switch has been lost. */
bool op_off_cpu_expects(const struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t asked_at);
/**
 * op_off_cpu_found() - an expected thread is off its CPU, with the stack of @hit and a weight of 1
 * @wants_more: set if the wait has only a partial stack so far
 *
 * A wait that was not known begins at @found->asked_at. One that was known only gains the stack.
 */
op_must_check struct op_error *op_off_cpu_found(struct op_off_cpu_tracker *off_cpu,
						const struct op_hit *hit,
						const struct op_found_wait *found,
						bool *wants_more);

#endif

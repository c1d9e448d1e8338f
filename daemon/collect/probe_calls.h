/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pairs each entry to a probed function with its return. Every entry is counted exactly once. */
#ifndef OP_DAEMON_COLLECT_PROBE_CALLS_H
#define OP_DAEMON_COLLECT_PROBE_CALLS_H

#include "daemon/collect/tasks.h"
#include "daemon/source/source.h"
#include "daemon/write/queue.h"
#include "libop/probe/set.h"

struct op_probe_calls {
	struct op_queue *queue;
	const struct op_probe_set *set;
	const char *app; /* the only executable whose calls count, or NULL */
	uint32_t depth; /* the most frames in the stack of an entry */
	uint32_t daemon; /* the daemon's pid: recording its own calls would cause more calls */
	uint64_t gaps; /* how often probe records were lost; no call is timed across a gap */
	struct op_map open; /* lists of open calls, the newest first, keyed by key_of() */
	size_t n_open;
	struct op_open_call *spare;
};

void op_probe_calls_init(struct op_probe_calls *calls, struct op_queue *queue,
			 const struct op_source_config *config);
void op_probe_calls_deinit(struct op_probe_calls *calls);
/* Returns the probe point that @record comes from, or NULL if the record is to be ignored. */
const struct op_probe_point *op_probe_calls_point(const struct op_probe_calls *calls,
						  const struct op_record *record);
bool op_probe_calls_wanted(const struct op_probe_calls *calls, const struct op_process *process);
/* @hit has the stack of the call, and may be modified. */
void op_probe_calls_enter(struct op_probe_calls *calls, const struct op_probe_point *point,
			  const struct op_record *record, struct op_hit *hit);
void op_probe_calls_leave(struct op_probe_calls *calls, const struct op_probe_point *point,
			  const struct op_record *record);
/*
 * Counts the open calls as unfinished, and drops those that can no longer return. With a NULL
 * @tasks it drops them all, uncounted.
 */
void op_probe_calls_flush(struct op_probe_calls *calls, const struct op_tasks *tasks);

/* Notes a loss of records. No call that is open now will be timed by a later return. */
static inline void op_probe_calls_gap(struct op_probe_calls *calls)
{
	calls->gaps++;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Probed calls: pairs each entry with its return. Every entry is counted once, paired or not. */
#ifndef OP_DAEMON_COLLECT_PROBE_CALLS_H
#define OP_DAEMON_COLLECT_PROBE_CALLS_H

#include "daemon/collect/tasks.h"
#include "daemon/source/source.h"
#include "daemon/write/queue.h"
#include "libop/probe/set.h"

struct op_calls {
	struct op_queue *queue;
	const struct op_probe_set *set;
	const char *app; /* the only one that counts, or NULL */
	uint32_t depth; /* of an entry's stack */
	uint32_t daemon; /* its own calls would feed on themselves */
	uint64_t gaps; /* counts the times that hits went unseen */
	struct op_map open; /* lists of calls, the newest first, by where they return */
	size_t n_open;
	struct op_open_call *spare;
};

void op_calls_init(struct op_calls *calls, struct op_queue *queue,
		   const struct op_source_config *config);
void op_calls_deinit(struct op_calls *calls);
/* The point that @record is a hit of; NULL if it is to be ignored. */
const struct op_probe_point *op_calls_point(const struct op_calls *calls,
					    const struct op_record *record);
bool op_calls_wanted(const struct op_calls *calls, const struct op_process *process);
/* @hit is where the call was made, and may be changed. */
void op_calls_enter(struct op_calls *calls, const struct op_probe_point *point,
		    const struct op_record *record, struct op_hit *hit);
void op_calls_leave(struct op_calls *calls, const struct op_probe_point *point,
		    const struct op_record *record);
/* Counts the calls that are still under way, and forgets those that can no longer end: with no @tasks, all, uncounted. */
void op_calls_flush(struct op_calls *calls, const struct op_tasks *tasks);

/* No call that is open now is paired with a later return. */
static inline void op_calls_gap(struct op_calls *calls)
{
	calls->gaps++;
}

#endif

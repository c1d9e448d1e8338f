/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collecting thread's work: takes records in time order, and queues hits. */
#ifndef OP_DAEMON_COLLECT_COLLECT_H
#define OP_DAEMON_COLLECT_COLLECT_H

#include "daemon/collect/off_cpu.h"
#include "daemon/collect/probe_calls.h"
#include "daemon/collect/uprobe_fixup.h"
#include "daemon/source/merge.h"

struct op_collector {
	struct op_source *source;
	struct op_queue *queue;
	uint32_t depth;
	struct op_images *images;
	struct op_unwinder *unwinder;
	struct op_merger merger;
	struct op_tasks tasks;
	struct op_blocked blocked;
	struct op_calls calls;
	struct op_traps traps;
	/* Hits of processes amid an exec, which wait to learn their application. */
	OP_VEC(struct op_hit *) early;
	struct op_hit *scratch;
	uint64_t horizon; /* every earlier record has been taken */
	uint64_t last_mapping; /* the time of the latest fork or mapping */
	uint64_t tidied_at;
};

/* @collector must be all zero, and needs op_collector_deinit() even after a failure. */
op_must_check struct op_error *op_collector_init(struct op_collector *collector,
						 struct op_source *source, struct op_queue *queue,
						 const struct op_source_config *config);
/* The queue must have let go of its images. */
void op_collector_deinit(struct op_collector *collector);

/* Takes every record up to now. */
op_must_check struct op_error *op_collect(struct op_collector *collector);
/* Queues what is being held back, so that a commit is whole. */
void op_collector_flush(struct op_collector *collector);
/* After a flush, when recording pauses: the waits and calls under way will not be seen to end. */
void op_collector_forget(struct op_collector *collector);

#endif

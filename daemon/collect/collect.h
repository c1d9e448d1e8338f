/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The collecting thread's work: it reads records in time order, and queues hits for the writer. */
#ifndef OP_DAEMON_COLLECT_COLLECT_H
#define OP_DAEMON_COLLECT_COLLECT_H

#include "daemon/collect/blocked.h"
#include "daemon/collect/counters.h"
#include "daemon/collect/cpu_time.h"
#include "daemon/collect/off_cpu.h"
#include "daemon/collect/probe_calls.h"
#include "daemon/collect/unsampled.h"
#include "daemon/source/merge.h"

struct op_collector {
	struct op_source *source;
	struct op_queue *queue;
	uint32_t depth;
	struct op_images *images;
	struct op_unwinder *unwinder;
	struct op_merger merger;
	struct op_tasks tasks;
	struct op_off_cpu_tracker off_cpu;
	struct op_blocked blocked;
	struct op_probe_calls calls;
	struct op_unsampled_tracker unsampled;
	struct op_counters counters;
	struct op_cpu_time_tracker cpu_time;
	struct op_map uprobe_lengths; /* see uprobe_fixup.h */
	/* Samples taken during exec, held back until the new executable is known. */
	OP_VEC(struct op_hit *) exec_hits;
	struct op_hit *scratch;
	uint64_t horizon; /* every record before this monotonic time has been handled */
	uint64_t passed; /* the horizon of the pass before the present one */
	uint64_t last_mapping; /* the time of the latest fork or mapping */
	uint64_t swept_at;
	/* Under a budget: this thread's CPU time for samples, and when the present run of them began. */
	bool times_samples;
	uint64_t samples_ns, run_began;
};

/* @collector must be zeroed but for @blocked, and needs op_collector_deinit() even if this fails. */
op_must_check struct op_error *op_collector_init(struct op_collector *collector,
						 struct op_source *source, struct op_queue *queue,
						 const struct op_source_config *config);
/* Call op_queue_deinit() first: the queue holds references to the collector's images. */
void op_collector_deinit(struct op_collector *collector);

/* Handles every record up to the present. */
op_must_check struct op_error *op_collect(struct op_collector *collector);
/* Queues all that is being held back, so that the next commit is complete. */
void op_collector_flush(struct op_collector *collector);
/*
 * Call this after a flush when recording pauses, since the ends of the waits and calls in progress
 * will not be recorded.
 */
void op_collector_discard(struct op_collector *collector);

#endif

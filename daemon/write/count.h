/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts hits: turns each into a context, a call path and a sample row of the open segment. */
#ifndef OP_DAEMON_WRITE_COUNT_H
#define OP_DAEMON_WRITE_COUNT_H

#include "daemon/write/cgroups.h"
#include "daemon/write/cpu_shares.h"
#include "daemon/write/noticeable.h"
#include "daemon/write/queue.h"
#include "daemon/write/sites.h"
#include "libop/settings/settings.h"

#define OP_CACHED_STACKS 64

/*
 * A frame of a thread's last stack. The next stack usually has the same outer frames, whose nodes
 * are then known without a lookup.
 */
struct op_cached_frame {
	uint64_t offset;
	uint32_t serial; /* the serial number of its image */
	uint32_t node;
};

struct op_aggregator {
	const struct op_settings *settings;
	struct op_profile *tables;
	uint64_t tick; /* the resolution of stored times, in nanoseconds */
	uint64_t wall_offset; /* added to a monotonic time, gives wall-clock time */
	struct op_kernel *kernel;
	struct op_sites sites;
	struct op_cgroups *cgroups; /* may be NULL */
	struct op_noticeable processes;
	struct op_cpu_shares cpu_shares;
	struct op_table contexts; /* keyed by the labels of a hit */
	/* Indexed by thread ID modulo the size; each has the outermost frame first. */
	OP_VEC(struct op_cached_frame) last_stacks[OP_CACHED_STACKS];
	OP_VEC(uint32_t) kernel_sites;
};

op_must_check struct op_error *op_aggregator_init(struct op_aggregator *aggregator,
						  const struct op_settings *settings,
						  struct op_profile *tables, uint64_t tick,
						  const struct op_notices *notices);
/* For an imported recording, whose kernel and cgroups are not those of this machine now. */
op_must_check struct op_error *op_aggregator_init_recorded(struct op_aggregator *aggregator,
							   const struct op_settings *settings,
							   struct op_profile *tables,
							   uint64_t tick);
void op_aggregator_deinit(struct op_aggregator *aggregator);
/* Drops all cached indices. Call it after the segment's tables have been emptied. */
void op_aggregator_restart(struct op_aggregator *aggregator);
/* Returns the memory of the caches, which grow until the next restart. */
size_t op_aggregator_bytes(const struct op_aggregator *aggregator);

op_must_check struct op_error *op_count_hit(struct op_aggregator *aggregator,
					    const struct op_hit *hit);
/* A hit that cannot be counted for lack of memory is recorded as lost. */
void op_count_batch(struct op_aggregator *aggregator, const struct op_batch *batch);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every virtual CPU stalls briefly now and then, and runs nothing that could be sampled. The ticks
 * of such stalls are counted apart. But a stall may also be work done with interrupts off, so ticks
 * count as lost once they are enough to matter.
 */
#ifndef OP_DAEMON_SOURCE_BPF_STALLS_H
#define OP_DAEMON_SOURCE_BPF_STALLS_H

#include "libop/base/cleanup.h"
#include "libop/profile/stats.h"

#define OP_STALL_BURST_NS (20 * OP_NS_PER_MS)
#define OP_STALL_PARTS 400 /* stalls may take one part in this many of the time that is sampled */

/* It is initialised by zeroing. */
struct op_stall_allowance {
	uint64_t used_ns;
};

/* Notes that there is a sample of @period_ns. */
static inline void op_stalls_earn(struct op_stall_allowance *allowance, uint64_t period_ns)
{
	allowance->used_ns -= op_min(allowance->used_ns, period_ns / OP_STALL_PARTS);
}

/* Moves the held-up ticks in @stats to the lost ones, unless the allowance covers them all. */
static inline void op_stalls_judge(struct op_stall_allowance *allowance, uint64_t period_ns,
				   struct op_stats *stats)
{
	allowance->used_ns += stats->n[OP_STAT_HELD_UP] * period_ns;
	if (allowance->used_ns <= OP_STALL_BURST_NS)
		return;
	allowance->used_ns = OP_STALL_BURST_NS;
	stats->n[OP_STAT_LOST_OTHER] += stats->n[OP_STAT_HELD_UP];
	stats->n[OP_STAT_HELD_UP] = 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The warning about a restarted cgroup, which the daemon and the reports both give. */
#ifndef OP_PROFILE_CGROUP_GAP_H
#define OP_PROFILE_CGROUP_GAP_H

#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/error.h"
#include "libop/profile/stats.h"

/* Returns NULL if no more than a millisecond went unsampled. */
static inline op_must_check struct op_error *op_cgroup_gap_warning(const struct op_stats *stats)
{
	const char *cure = "to miss nothing of a restart, give --cgroup a parent that stays";
	uint64_t missed = stats->n[OP_STAT_CGROUPS_MISSED], ns = stats->n[OP_STAT_CGROUP_GAP_NS];
	double seconds = (double)ns / OP_NS_PER_S;

	if (missed)
		return op_error_new(ENODATA, cure,
				    "the cgroup came and went unsampled %" PRIu64 " time%s, and "
				    "used another %.3f s of CPU time before it was followed",
				    missed, missed == 1 ? "" : "s", seconds);
	if (ns <= OP_NS_PER_MS)
		return NULL;
	return op_error_new(ENODATA, cure,
			    "the cgroup was made again, and used %.3f s of CPU time before it was "
			    "followed",
			    seconds);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Compares the CPU time that passed in the profiled tasks with their samples, and explains the
 * difference. The daemon does so for its last reply, and the query for every report.
 */
#ifndef OP_PROFILE_COVERAGE_H
#define OP_PROFILE_COVERAGE_H

#include "libop/profile/profile.h"

#define OP_KERNEL_DENIED_TEXT "time in the kernel is not in this profile"
#define OP_KERNEL_DENIED_CURE "record as root, or with the sysctl kernel.perf_event_paranoid at 1"

struct op_coverage {
	const struct op_stats *stats;
	const struct op_event *clock; /* see op_clock_event() */
	uint64_t weight; /* of the clock's samples */
	uint32_t n_cpus;
	bool kernel_denied;
	const struct op_unsampled_app *apps;
	size_t n_apps;
};

/* The event whose samples stand for CPU time: the timer, or else the CPU's cycles. May be NULL. */
const struct op_event *op_clock_event(const struct op_event *events, size_t n);

static inline bool op_coverage_is_known(const struct op_coverage *coverage)
{
	return coverage->clock && coverage->stats->n[OP_STAT_TARGET_CPU_NS];
}

/* The CPU time that is in no sample, whether kept, lost or filtered out. 0 if it is not known. */
uint64_t op_unsampled_ns(const struct op_coverage *coverage);
/*
 * Returns a warning with the size of that time, its cause and its applications, or NULL if it is
 * too little to mislead. If the kernel was denied, the warning says so.
 */
op_must_check struct op_error *op_coverage_warning(const struct op_coverage *coverage);

#endif

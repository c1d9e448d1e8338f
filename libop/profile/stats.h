/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counters about a recording: lost samples by reason, throttling, and what it cost. */
#ifndef OP_PROFILE_STATS_H
#define OP_PROFILE_STATS_H

#include "libop/event/event.h"

/* The numbers are stored in sessions, and the names are in reports. */
enum op_stat {
	OP_STAT_LOST_OVERFLOW = 0, /* samples: a kernel buffer was full */
	OP_STAT_LOST_BACKLOG = 1, /* samples: the daemon fell behind, or ran out of memory */
	OP_STAT_LOST_DISK = 2, /* samples: they could not be written */
	OP_STAT_LOST_DAMAGED = 3, /* samples: their block is damaged */
	OP_STAT_LOST_OTHER = 4, /* samples: dropped by the hardware, the kernel or OProfile */
	OP_STAT_NOTES_LOST = 5, /* lost records of forks, execs and mappings */
	OP_STAT_THROTTLED = 6, /* times that the kernel throttled sampling */
	OP_STAT_FILTERED = 7, /* samples left out by --image, as asked */
	OP_STAT_CPU_GAP_NS = 8, /* how long a CPU may have run unsampled after it came up */
	OP_STAT_PROBES_MISSED = 9, /* probe hits that were not recorded */
	OP_STAT_RECORDED_NS = 10, /* how long sampling was on */
	OP_STAT_DAEMON_CPU_NS = 11,
	OP_STAT_TARGET_CPU_NS = 12, /* CPU time that the timer saw pass in the profiled tasks */
	OP_STAT_RATE_CHANGES = 13, /* times that the overhead budget changed the rate */
	/* Samples skipped to meet the overhead budget. The next sample carries their weight. */
	OP_STAT_THINNED = 14,
	OP_STAT_SWITCHES_LOST = 15, /* lost records of context switches */
	OP_STAT_OVER_BUDGET_NS = 16, /* how long no rate could meet the overhead budget */
	OP_STAT_TASKS_TIMED = 17, /* threads that had a timer of their own */
	OP_STAT_CGROUP_GAP_NS = 18, /* CPU time of a new cgroup, before it was followed */
	OP_STAT_CGROUPS_MISSED = 19, /* cgroups that were made and removed again unseen */
	OP_STAT_CYCLES_COUNTED = 20, /* cycles in OP_STAT_TARGET_CPU_NS, if no timer was sampled */
	OP_STAT_HELD_UP = 21, /* ticks that passed in brief stalls of a CPU */
	OP_STAT_RUNTIME_STACKS = 22, /* stacks that have a runtime's frames */
	OP_STAT_RUNTIME_UNKNOWN = 23, /* those of them in which some could not be read or named */
	OP_STAT_RUNTIME_APPROXIMATE = 24, /* those whose frames were read after the sample */
	/* CPU time of samples of cycles whose process could not be measured. */
	OP_STAT_CPU_ESTIMATED_NS = 25,
	/* Only a fleet has the next two. */
	OP_STAT_LOST_UNSENT = 26, /* samples: retention dropped them before they were sent */
	OP_STAT_SEGMENTS_UNSENT = 27, /* segments that were deleted unsent and uncounted */
	OP_STAT_COUNT
};

struct op_stats {
	uint64_t n[OP_STAT_COUNT];
	/* By the numbers of one recording's events. A profile that was loaded has them in its events. */
	struct op_counter_times times[OP_EVENTS_MAX];
};

static inline const char *op_stat_name(enum op_stat stat)
{
	static const char *const names[OP_STAT_COUNT] = {
		"lost_overflow",       "lost_backlog",	   "lost_disk",	     "lost_damaged",
		"lost_other",	       "notes_lost",	   "throttled",	     "filtered",
		"cpu_gap_ns",	       "probes_missed",	   "recorded_ns",    "daemon_cpu_ns",
		"target_cpu_ns",       "rate_changes",	   "thinned",	     "switches_lost",
		"over_budget_ns",      "tasks_timed",	   "cgroup_gap_ns",  "cgroups_missed",
		"cycles_counted",      "held_up",	   "runtime_stacks", "runtime_unknown",
		"runtime_approximate", "cpu_estimated_ns", "lost_unsent",    "segments_unsent",
	};

	return names[stat];
}

static inline uint64_t op_stats_lost(const struct op_stats *stats)
{
	uint64_t lost = stats->n[OP_STAT_LOST_UNSENT];

	for (int i = OP_STAT_LOST_OVERFLOW; i <= OP_STAT_LOST_OTHER; i++)
		lost += stats->n[i];
	return lost;
}

static inline void op_stats_add(struct op_stats *to, const struct op_stats *more)
{
	for (int i = 0; i < OP_STAT_COUNT; i++)
		to->n[i] += more->n[i];
	for (int i = 0; i < OP_EVENTS_MAX; i++)
		op_counter_times_add(&to->times[i], &more->times[i]);
}

#endif

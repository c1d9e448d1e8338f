/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long the events have been counting.
 *
 * A task has a copy of an event for each CPU. Each copy is enabled for all of the task's time, but
 * runs only on its own CPU. So only the sum of their running times shows multiplexing.
 */
#ifndef OP_DAEMON_SOURCE_PERF_TIMES_H
#define OP_DAEMON_SOURCE_PERF_TIMES_H

#include "daemon/source/perf/events.h"

struct op_perf_cpu_times {
	uint64_t busy_ns; /* of the target */
	uint64_t enabled_ns, running_ns; /* of the event in hand */
};

/* A zeroed one is ready for use. */
struct op_perf_times {
	OP_VEC(struct op_perf_cpu_times) cpus;
	uint64_t read_at, took_ns; /* of the last reading */
	bool is_sampling; /* it has been on since then, as the notes always are */
};

/* As read_times() of a source. A @take of NULL drops the times so far. */
void op_perf_times_read(struct op_perf_times *times, struct op_perf_events *events,
			op_times_fn *take, void *data);

struct op_perf_clock {
	uint64_t ns;
	uint64_t cycles; /* 0 if the clock is the timer */
};

/* What the event of op_clock_event() has counted in all tasks, scaled up if it was multiplexed. */
struct op_perf_clock op_perf_clock_read(const struct op_perf_events *events);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * perf_event cannot follow a recipe in the sample. So each CPU has a follower: a thread that is
 * bound to it, and that each sample there signals. As a rule the scheduler lets it preempt the
 * sampled thread at once, so that thread stands still, where it was sampled, while its frames are
 * read. The program sees only what any other task on its CPU would cause.
 *
 * Nothing guarantees that, so a reading is kept only if the thread shows no sign of having moved.
 */
#ifndef OP_DAEMON_SOURCE_PERF_FOLLOWER_H
#define OP_DAEMON_SOURCE_PERF_FOLLOWER_H

#include "daemon/source/perf/events.h"
#include "daemon/source/perf/followed.h"
#include "daemon/source/perf/readings.h"

/* This signal makes a follower set @tripped and write to @alarm. */
#define OP_TRIP_SIGNAL SIGURG

/* What all followers share. */
struct op_follower_shared {
	struct op_perf_events *events;
	struct op_followed_table followed;
	int alarm; /* an eventfd that wakes the collecting thread */
	atomic_bool wants_alarm; /* at the next reading */
	atomic_bool tripped;
	atomic_uint divisor; /* only one sample in so many is kept */
};

/* The follower of one CPU. Its thread is replaced if that gets stuck. */
struct op_follower {
	struct op_follower_shared *shared;
	struct op_perf_cpu *cpu;
	struct op_follower_thread *thread; /* NULL if none could be started */
	/* For each ring that has stacks. Only the collecting thread may touch records before @cursor. */
	struct op_follower_ring {
		struct op_readings *readings;
		uint64_t cursor;
		uint32_t skipped;
	} rings[OP_PERF_KINDS];
	/* Its records since the caller cleared these: of processes with a recipe, and of others. */
	atomic_uint n_wanted, n_unwanted;
};

/* It begins after the records that the collecting thread can see. */
op_must_check struct op_error *op_follower_start(struct op_follower *follower,
						 struct op_follower_shared *shared,
						 struct op_perf_cpu *cpu);
void op_follower_stop(struct op_follower *follower);
/* Returns the ID of its thread, or 0. */
pid_t op_follower_tid(struct op_follower *follower);

/*
 * Call these two in turn whenever the rings have been refreshed. The first signals the follower if
 * it has records left, and the second waits for their readings until @deadline. A thread that is
 * blocked by then is left to that process, which is not read again until the thread returns.
 */
void op_follower_prompt(struct op_follower *follower);
void op_follower_await(struct op_follower *follower, const struct timespec *deadline);

#endif

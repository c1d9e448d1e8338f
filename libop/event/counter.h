/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counting events, without sampling. */
#ifndef OP_EVENT_COUNTER_H
#define OP_EVENT_COUNTER_H

#include "libop/event/pmu.h"

/* Where an event is counted: on one CPU, or in one thread. */
struct op_counter_target {
	int cpu, tid; /* the other is -1 */
	bool inherit; /* count in the threads and processes that it creates, too */
	bool on_exec; /* start at its next exec instead of at once */
};

struct op_reading {
	uint64_t count, enabled_ns, running_ns;
};

enum op_part_role {
	OP_PART_COUNTS,
	OP_PART_ABSENT, /* it only measures the time on a CPU that lacks the event */
	OP_PART_CLOCK, /* it only measures the time on all CPUs */
};

/* A thread needs a descriptor for each kind of core, which counts only while it runs on those. */
struct op_counter {
	OP_VEC(struct op_counter_part {
		int fd;
		enum op_part_role role;
	}) parts;
};

/**
 * op_counter_open() - start counting @event at @target
 * @counter: must be zeroed; it has no parts if @target is a CPU that lacks the event
 * @absent: the CPUs that lack the event are added to it
 *
 * Fails with ESRCH if the thread has gone, and with EACCES for want of permission.
 */
op_must_check struct op_error *op_counter_open(const struct op_event *event,
					       const struct op_pmus *pmus,
					       const struct op_counter_target *target,
					       struct op_counter *counter, struct op_ids *absent);
void op_counter_close(struct op_counter *counter);
/* The time on CPUs that lack the event is not part of @reading, so it is never made up for. */
op_must_check struct op_error *op_counter_read(const struct op_counter *counter,
					       struct op_reading *reading);
/* Times a short busy loop in this thread. Returns a cycle's nanoseconds, or 0 if it cannot tell. */
double op_counter_time_cycle(const struct op_event *cycles);
/* Returns the count, scaled up for the time that multiplexing kept the event off the PMU. */
uint64_t op_reading_estimate(const struct op_reading *reading);

#endif

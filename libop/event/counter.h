/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counting events, without sampling. */
#ifndef OP_EVENT_COUNTER_H
#define OP_EVENT_COUNTER_H

#include "libop/base/ids.h"
#include "libop/event/event.h"

/* Where an event is counted: on one CPU, or in one thread. */
struct op_counter_target {
	int cpu, tid; /* the other is -1 */
	bool inherit; /* count in the threads and processes that it creates, too */
	bool on_exec; /* start at its next exec instead of at once */
};

struct op_reading {
	uint64_t count, enabled_ns, running_ns;
};

/* Fails with ESRCH if the thread has gone, and with EACCES for want of permission. */
op_must_check struct op_error *op_counter_open(const struct op_event *event,
					       const struct op_counter_target *place, int *fd);
op_must_check struct op_error *op_counter_read(int fd, struct op_reading *reading);
/* Returns the count, scaled up for the time that multiplexing kept the event off the PMU. */
uint64_t op_reading_estimate(const struct op_reading *reading);

#endif

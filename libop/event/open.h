/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens an event with perf_event_open(), on the terms that its PMU accepts. */
#ifndef OP_EVENT_OPEN_H
#define OP_EVENT_OPEN_H

#include <linux/perf_event.h>

#include "libop/base/error.h"
#include "libop/event/pmu.h"

/* The arguments of perf_event_open(), and the PMU that is meant. */
struct op_event_place {
	int pid, cpu;
	unsigned long flags;
	const struct op_pmu *pmu; /* NULL unless there are several kinds of core */
};

/**
 * op_event_open() - open @event, as precisely as the PMU can
 * @attr: all but the event's encoding, precision and guests
 *
 * Return: a descriptor, or -1 with errno set. ENOENT means that the CPU or PMU lacks the event,
 * which some kernels also say of a CPU that is offline.
 */
int op_event_open(const struct op_event *event, struct perf_event_attr attr,
		  const struct op_event_place *place);

/* The error for a PMU that refused, with @code, the precision that @event's modifiers ask for. */
op_must_check struct op_error *op_event_precision_error(const struct op_event *event, int code);

/* Warns that @event is not counted on those of @cpus that are online, if there are any. */
void op_event_warn_absent(const struct op_event *event, const struct op_ids *cpus,
			  const struct op_notices *notices);

#endif

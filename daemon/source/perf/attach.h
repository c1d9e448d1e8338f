/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gives every thread of the target one set of events, while the target goes on forking.
 *
 * A new task inherits the events that its parent had early in the fork. One whose fork overlaps
 * the opening of those events may thus have all, some or none of them, and the kernel does not tell
 * which. The parent's events are then closed, which takes all their copies away, and opened again
 * between two markers. Those tell, for a parent that is forking all the time.
 */
#ifndef OP_DAEMON_SOURCE_PERF_ATTACH_H
#define OP_DAEMON_SOURCE_PERF_ATTACH_H

#include "daemon/source/perf/events.h"

/* The rings must be open. @notices is told of the processes that are left out. */
op_must_check struct op_error *op_perf_attach(struct op_perf_events *events,
					      const struct op_notices *notices);

#endif

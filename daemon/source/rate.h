/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How fast samples are expected to come, which decides the sizes of buffers. */
#ifndef OP_DAEMON_SOURCE_RATE_H
#define OP_DAEMON_SOURCE_RATE_H

#include "libop/base/cleanup.h"
#include "libop/event/event.h"

#define OP_GUESSED_HZ 2000.0 /* for an event whose rate depends on the program */

/* The samples a second on a busy CPU. */
static inline double op_expected_rate(const struct op_event *event)
{
	if (event->frequency)
		return event->frequency;
	if (event->kind == OP_EVENT_TIMER)
		return (double)OP_NS_PER_S / (double)event->period;
	return op_max(event->kind == OP_EVENT_HARDWARE ? 3e9 / (double)event->period : 0,
		      OP_GUESSED_HZ);
}

#endif

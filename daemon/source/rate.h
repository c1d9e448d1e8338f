/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How fast samples are expected to come, which decides the sizes of buffers. */
#ifndef OP_DAEMON_SOURCE_RATE_H
#define OP_DAEMON_SOURCE_RATE_H

#include "libop/base/cleanup.h"
#include "libop/event/event.h"

#define OP_GUESSED_HZ 2000.0 /* for an event whose rate depends on the program */

enum {
	OP_USUAL_ENTRY = 16 << 10,
	OP_BUFFERS_BUDGET = 128 << 20,
	OP_BUFFER_FLOOR = 512 << 10, /* four stacks of the driver's default size */
};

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

/* The same for all of the sampled events together. */
static inline double op_expected_total_rate(const struct op_event *events, uint32_t n_events)
{
	double hz = 0;

	for (uint32_t i = 0; i < n_events; i++)
		if (op_event_is_sampled(&events[i]))
			hz += op_expected_rate(&events[i]);
	return hz;
}

/* What a buffer needs for stacks that are copied as far as they are in use. */
static inline double op_buffer_need(double hz)
{
	/* A busy machine can keep the daemon waiting for a good part of this. */
	const double seconds = 0.25;

	return hz * seconds * OP_USUAL_ENTRY;
}

/*
 * Halves the default @size of a CPU's buffer while those of all CPUs exceed their budget, as long
 * as it still meets the need. So only a low rate on a large machine gets less.
 */
static inline uint64_t op_buffer_within_budget(uint64_t size, double hz, uint32_t n_cpus)
{
	while (size * n_cpus > OP_BUFFERS_BUDGET && size / 2 >= OP_BUFFER_FLOOR &&
	       (double)size / 2 >= op_buffer_need(hz))
		size /= 2;
	return size;
}

#endif

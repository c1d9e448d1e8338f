/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An event: what is sampled, how often, and how the kernel is asked for it. */
#ifndef OP_EVENT_EVENT_H
#define OP_EVENT_EVENT_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are stored in sessions. */
enum op_event_kind {
	OP_EVENT_TIMER = 0, /* "TIMER"; weights are nanoseconds */
	OP_EVENT_HARDWARE = 1, /* weights are occurrences */
	OP_EVENT_SOFTWARE = 2, /* likewise */
	OP_EVENT_OFF_CPU = 3, /* "OFF_CPU"; weights are nanoseconds; the tag is an op_off_cpu */
	/* "PROBE"; counts are calls, weights are nanoseconds; the tag is a histogram bucket. */
	OP_EVENT_PROBE = 4,
};

enum op_off_cpu {
	OP_OFF_CPU_SLEEP = 0,
	OP_OFF_CPU_RUNNABLE = 1
};

enum {
	OP_EVENTS_MAX = 24,
	OP_EVENT_NAME_MAX = 128,
	OP_DEFAULT_HZ = 997
};

struct op_event {
	enum op_event_kind kind;
	char name[OP_EVENT_NAME_MAX];
	char description[256];
	char mask_description[128];
	uint64_t count; /* as the user gave it: events per sample; 0 for the timer */
	uint64_t unit_mask;
	uint32_t code; /* the event's number in ophelp, and in the driver's N/event */
	bool kernel, user;

	/* The nominal weight of one sample; 0 if it is not known beforehand. */
	uint64_t period;
	/* If not 0, the kernel is asked for this many samples a second and picks the period. */
	uint32_t frequency;

	/* For perf_event_attr. Not stored. */
	uint32_t perf_type;
	uint64_t perf_config, perf_config1, perf_config2;
};

#endif

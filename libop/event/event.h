/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An event: what is sampled, how often, and how the kernel is asked for it. */
#ifndef OP_EVENT_EVENT_H
#define OP_EVENT_EVENT_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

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
	OP_DEFAULT_HZ = 997,
	OP_PMUS_MAX = 8, /* kinds of core in one machine */
	OP_PRECISE_MAX = 3
};

/* How one PMU is asked for an event of the processor's own. */
struct op_encoding {
	uint32_t pmu_type;
	uint64_t config, config1, config2;
};

/* CPU time in which a hardware event was to be counted. */
struct op_counter_times {
	uint64_t enabled_ns; /* on CPUs that have the event */
	uint64_t running_ns; /* the part of that in which it had a counter */
	uint64_t absent_ns; /* on CPUs that lack it */
};

static inline void op_counter_times_add(struct op_counter_times *to,
					const struct op_counter_times *more)
{
	to->enabled_ns += more->enabled_ns;
	to->running_ns += more->running_ns;
	to->absent_ns += more->absent_ns;
}

struct op_event {
	enum op_event_kind kind;
	char name[OP_EVENT_NAME_MAX];
	char description[256];
	char mask_description[128];
	uint32_t code; /* the event's number in ophelp, and in the driver's N/event */
	uint64_t count; /* as the user gave it: events per sample; 0 for the timer */
	uint64_t unit_mask;
	bool kernel, user;

	/* If not 0, the kernel is asked for this many samples a second and picks the period. */
	uint32_t frequency;
	/* The nominal weight of one sample; 0 if it is not known beforehand. */
	uint64_t period;

	/* In a profile that was loaded: the sum over its commits. */
	struct op_counter_times times;

	/* For perf_event_attr. Not stored. */
	uint64_t perf_config, perf_config1, perf_config2;
	/* With several kinds of core, the PMUs that have an event which is not generic. */
	struct op_encoding encodings[OP_PMUS_MAX];
	uint32_t n_encodings;
	uint32_t perf_type;
	uint8_t precise_min, precise_max; /* the highest precise_ip in this range that works */
	bool exclude_guest, exclude_host;
};

#define OP_CYCLES_NAME "CPU_CLK_UNHALTED"
#define OP_MULTIPLEXED_CURE \
	"for exact counts, record fewer hardware events at once, and end other profilers"
#define OP_ABSENT_CURE "keep the program on the other CPUs with taskset, or choose another event"

/* Waits and probed calls are measured one by one. Every other kind of event is sampled. */
static inline bool op_event_is_sampled(const struct op_event *event)
{
	return event->kind <= OP_EVENT_SOFTWARE;
}

/* Whether it counts cycles of some kind, so that its samples are given their measured CPU time. */
static inline bool op_event_is_cycles(const struct op_event *event)
{
	return event->kind == OP_EVENT_HARDWARE &&
	       (event->frequency || !strcmp(event->name, OP_CYCLES_NAME));
}

#endif

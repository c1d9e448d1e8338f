/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The time that samples stand for. */
#ifndef OP_QUERY_CPU_TIME_H
#define OP_QUERY_CPU_TIME_H

#include "libop/query/result.h"

/* Gives the samples of cycles in a session from before format 1.4 the best time that it allows. */
void op_estimate_cpu_time(struct op_result *result);

/* The nanoseconds on a CPU, or blocked, that @sample stands for; 0 if its event does not tell. */
static inline uint64_t op_sample_ns(const struct op_profile *profile,
				    const struct op_sample *sample)
{
	enum op_event_kind kind =
		profile->events.v[op_context_at(profile, sample->context)->event].kind;

	return kind == OP_EVENT_TIMER || kind == OP_EVENT_OFF_CPU ? sample->weight : sample->cpu_ns;
}

/* What the values of @result are made of. */
static inline uint64_t op_sample_worth(const struct op_result *result,
				       const struct op_sample *sample)
{
	return result->query->wall ? op_sample_ns(&result->profile, sample) : sample->weight;
}

/* Whether @event took turns on a counter, so that its samples' weights were scaled up. */
static inline bool op_event_is_scaled(const struct op_event *event)
{
	return event->times.running_ns < event->times.enabled_ns;
}

#endif

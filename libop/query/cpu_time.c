// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/cpu_time.h"

#include "libop/event/cpu.h"
#include "libop/query/rows.h"
#include "libop/query/steps.h"

/* Less time than this on CPUs that lack an event is not worth a warning. */
#define ABSENT_MIN_PERCENT 0.5

void op_estimate_cpu_time(struct op_result *result)
{
	struct op_profile *profile = &result->profile;
	uint64_t *stats = profile->stats.n, estimated_ns = 0;
	double cycles = (double)stats[OP_STAT_CYCLES_COUNTED];

	/* OProfile's samples have no times to compare, and its reports have never had a CPU time. */
	if (profile->traits & OP_NO_TIMES)
		return;
	op_table_each(struct op_sample, sample, &profile->samples) {
		const struct op_context *context = op_context_at(profile, sample->context);
		const struct op_origin *origin = &profile->origins.v[context->origin];

		if (origin->flags & OP_HAS_CPU_TIME ||
		    !op_event_is_cycles(&profile->events.v[context->event]))
			continue;

		double cycle_ns = cycles && !(origin->flags & OP_KERNEL_DENIED) ?
					  (double)stats[OP_STAT_TARGET_CPU_NS] / cycles :
					  op_nominal_cycle_ns(origin->cpu_khz);

		sample->cpu_ns = (uint64_t)op_min((double)sample->weight * cycle_ns, 1e18);
		estimated_ns += sample->cpu_ns;
	}
	stats[OP_STAT_CPU_ESTIMATED_NS] += estimated_ns;
	result->has_estimated_time = estimated_ns;
}

#define WARN(cure, ...) op_result_warn(result, op_error_new(ENODATA, cure, __VA_ARGS__))

static void warn_event(struct op_result *result, const struct op_event *event)
{
	const struct op_counter_times *times = &event->times;
	double absent = op_percent(times->absent_ns, times->absent_ns + times->enabled_ns);

	if (times->enabled_ns && !times->running_ns)
		WARN(OP_MULTIPLEXED_CURE, "%s never had a counter, so it has no samples",
		     event->name);
	else if (op_event_is_scaled(event))
		WARN(OP_MULTIPLEXED_CURE,
		     "%s was multiplexed: it had a counter for %.1f%% of the time, so its counts "
		     "are scaled by %.2f",
		     event->name, op_percent(times->running_ns, times->enabled_ns),
		     (double)times->enabled_ns / (double)times->running_ns);
	if (absent >= ABSENT_MIN_PERCENT)
		WARN(OP_ABSENT_CURE,
		     "%s was not counted for %.1f%% of the time, on CPUs that have no such event",
		     event->name, absent);
}

void op_warn_counters(struct op_result *result)
{
	if (result->query->probes)
		return;
	op_vec_each(event, &result->profile.events)
		warn_event(result, event);
	if (result->has_estimated_time && (result->query->wall || result->want & OP_WANT_TIMES))
		WARN("record again, to have it measured",
		     "%s recorded these cycles, so their CPU time is an estimate",
		     strcmp(result->origin->source, OP_SOURCE_PERF_DATA) != 0 ? "an older release" :
										"perf");
}

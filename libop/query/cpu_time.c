// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/cpu_time.h"

#include "libop/event/cpu.h"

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

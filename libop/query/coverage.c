// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/coverage.h"

struct op_coverage op_result_coverage(const struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	struct op_coverage coverage = { .stats = &profile->stats,
					.apps = profile->unsampled.v,
					.n_apps = profile->unsampled.n };

	if (result->times_selected)
		return coverage;
	op_vec_each(origin, &profile->origins) {
		coverage.kernel_denied |= !!(origin->flags & OP_KERNEL_DENIED);
		coverage.n_cpus = op_max(coverage.n_cpus, origin->n_cpus);
	}
	coverage.clock = op_clock_event(profile->events.v, profile->events.n);
	if (!op_coverage_is_known(&coverage))
		return coverage;
	/* Sessions that were recorded at different rates each have an event. */
	op_table_each(const struct op_sample, sample, &profile->samples)
		if (!strcmp(profile->events.v[op_context_at(profile, sample->context)->event].name,
			    coverage.clock->name))
			coverage.weight += sample->weight;
	return coverage;
}

struct op_error *op_query_all_unsampled(const struct op_result *result)
{
	struct op_coverage coverage = op_result_coverage(result);

	if (coverage.weight || result->query->probes || op_stats_lost(coverage.stats) ||
	    coverage.stats->n[OP_STAT_FILTERED])
		return NULL;
	return op_error_wrap(op_coverage_warning(&coverage), "no samples in %s",
			     result->sessions.n == 1 ? result->sessions.v[0] : result->session_dir);
}

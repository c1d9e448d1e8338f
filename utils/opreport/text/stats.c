// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --stats: "name value" lines on the profile's health. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/coverage.h"
#include "utils/opreport/report.h"

static void put_number(struct op_buffer *b, const char *prefix, const char *name, uint64_t value)
{
	op_put_format(b, "%s%s %" PRIu64 "\n", prefix, name, value);
}

static void put_sources(struct op_buffer *b, const struct op_profile *profile)
{
	const char *separator = "source ";

	op_vec_each(origin, &profile->origins) {
		const struct op_origin *first = profile->origins.v;

		while (first->source != origin->source)
			first++;
		if (first != origin)
			continue;
		op_put_text(b, separator);
		op_put_printable(b, origin->source, " ,");
		separator = ",";
	}
	op_put_text(b, profile->origins.n ? "\n" : "source none\n");
}

/* Adds the sampling rate that was requested, and the one that was achieved. */
static void put_rates(struct op_buffer *b, const struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	uint64_t cpu_ns = profile->stats.n[OP_STAT_TARGET_CPU_NS], count = 0, period = 0;

	op_table_each(const struct op_sample, sample, &profile->samples) {
		const struct op_event *event =
			&profile->events.v[op_context_at(profile, sample->context)->event];

		if (event->kind == OP_EVENT_TIMER) {
			count += sample->count;
			period = event->period;
		}
	}
	if (!period || profile->traits & OP_NO_RATE)
		return;
	put_number(b, "", "frequency", (OP_NS_PER_S + period / 2) / period);
	if (cpu_ns && !result->times_selected)
		put_number(b, "", "frequency_achieved",
			   (uint64_t)((double)count * OP_NS_PER_S / (double)cpu_ns + 0.5));
}

/* Adds the times of the hardware events, summed over them. */
static void put_times(struct op_buffer *b, const struct op_profile *profile)
{
	struct op_counter_times all = { 0 };

	op_vec_each(event, &profile->events)
		op_counter_times_add(&all, &event->times);
	if (!all.enabled_ns && !all.absent_ns)
		return;
	put_number(b, "counters_", "enabled_ns", all.enabled_ns);
	put_number(b, "counters_", "running_ns", all.running_ns);
	put_number(b, "counters_", "absent_ns", all.absent_ns);
}

struct op_error *op_report_stats(const struct op_report *report)
{
	const struct op_result *result = report->result;
	const struct op_stats *stats = &result->profile.stats;
	const struct op_health *health = &result->health;
	struct op_coverage coverage = op_result_coverage(result);
	op_auto_buffer struct op_buffer b = { 0 };

	put_number(&b, "", "samples", health->samples);
	put_number(&b, "", "lost", op_stats_lost(stats));
	for (enum op_stat stat = 0; stat <= OP_STAT_LOST_OTHER; stat++)
		put_number(&b, "", op_stat_name(stat), stats->n[stat]);
	put_number(&b, "stacks_", "complete", health->complete);
	put_number(&b, "stacks_", "truncated", health->truncated);
	for (enum op_stack_end end = OP_END_DEPTH; end < OP_END_COUNT; end++)
		put_number(&b, "truncated_", op_stack_end_name(end), health->by_end[end]);
	put_number(&b, "", "kernel_hidden", health->kernel_hidden);
	for (enum op_stat stat = OP_STAT_LOST_OTHER + 1; stat < OP_STAT_COUNT; stat++)
		put_number(&b, "", op_stat_name(stat), stats->n[stat]);
	put_rates(&b, result);
	put_times(&b, &result->profile);
	if (op_coverage_is_known(&coverage))
		put_number(&b, "", "unsampled_ns", op_unsampled_ns(&coverage));
	put_number(&b, "", "partial", result->profile.partial);
	put_sources(&b, &result->profile);
	return op_write_buffer(report->out, &b);
}

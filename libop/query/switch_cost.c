// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/switch_cost.h"

#include "libop/base/text.h"
#include "libop/query/rows.h"
#include "libop/query/steps.h"

enum {
	MANY_PERCENT = 10,
	SAMPLES_MIN = 100
};

/*
 * Interrupts are off during a switch, so a timer's samples of it all fall in the first of these.
 * A hardware counter's fall in the code that records it.
 */
static bool is_in_switch(const struct op_profile *profile, uint32_t index)
{
	static const char *const prefixes[] = {
		"finish_task_switch", "__schedule",	"perf_",      "__perf_",
		"unwind_next_frame",  "__unwind_start", "__orc_find", "orc_find",
	};
	const struct op_site *site = op_site_at(profile, index);
	const struct op_profile_image *image = &profile->images.v[site->image];
	const struct op_function *function = image->ident.kind == OP_IMAGE_KERNEL ?
						     op_profile_function(image, site->offset) :
						     NULL;

	for (size_t i = 0; function && function->name && i < OP_ARRAY_SIZE(prefixes); i++)
		if (op_starts_with(function->name, prefixes[i]))
			return true;
	return false;
}

static bool has_blocked_time(const struct op_profile *profile)
{
	op_vec_each(event, &profile->events)
		if (event->kind == OP_EVENT_OFF_CPU)
			return true;
	return false;
}

void op_query_warn_switch_cost(struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	uint64_t all = 0, switching = 0;

	if (!has_blocked_time(profile))
		return;
	op_vec_each(entry, &result->entries) {
		uint32_t event = op_context_at(profile, entry->context)->event;
		uint64_t count = op_sample_at(profile, entry->sample)->count;

		if (profile->events.v[event].kind > OP_EVENT_HARDWARE)
			continue;
		all += count;
		switching += is_in_switch(profile, entry->site) ? count : 0;
	}
	if (all >= SAMPLES_MIN && op_percent(switching, all) >= MANY_PERCENT)
		op_result_warn(result,
			       op_error_new(ENODATA,
					    "for the true share, record again without --off-cpu",
					    "%.1f%% of the CPU samples are in context switches, "
					    "which --off-cpu makes slower",
					    op_percent(switching, all)));
}

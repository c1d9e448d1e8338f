// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/periods.h"

#include "libop/query/readers.h"

#define SURVEY_SEGMENTS 16

/* In frequency mode the kernel varies the period, so use the mean period. */
static uint64_t nominal_period(const struct op_profile *profile, uint32_t event)
{
	uint64_t count = 0, weight = 0;

	if (profile->events.v[event].period)
		return profile->events.v[event].period;
	op_table_each(const struct op_sample, sample, &profile->samples) {
		if (op_context_at(profile, sample->context)->event == event) {
			count += sample->count;
			weight += sample->weight;
		}
	}
	return count ? weight / count : 0;
}

/* Loads a bounded part of the sessions, the same whatever the specification selects in them. */
static op_must_check struct op_error *survey_sessions(const struct op_result *result,
						      const struct op_selection *spec,
						      struct op_profile *survey)
{
	bool by_origin = result->profile.traits & OP_MANY_HOSTS;
	const struct op_load_request request = {
		.survey_segments = SURVEY_SEGMENTS,
		.detail = OP_DETAIL_TOTALS,
		.root = result->archive,
		.access = result->query->access,
		.want_origin = by_origin ? op_selection_origin_filter(spec) : NULL,
		.data = spec,
	};

	op_vec_each(path, &result->sessions) {
		op_auto_vec op_reader_vec readers = { 0 };

		OP_TRY(op_find_readers(*path, &readers));
		/* A segment that cannot be read matters only if selected, and then it was reported. */
		op_vec_each(reader, &readers)
			if (!((*reader)->traits & OP_NO_TIMES))
				op_ignore_error((*reader)->load(*path, &request, survey));
	}
	return NULL;
}

static uint64_t unit_weight(const struct op_result *result, const struct op_event *event,
			    uint64_t period)
{
	if (event->kind == OP_EVENT_PROBE)
		return 0;
	return event->kind == OP_EVENT_OFF_CPU || result->query->wall ? OP_NS_PER_US : period;
}

struct op_error *op_unit_weights(const struct op_result *result, const struct op_selection *spec,
				 uint64_t *units)
{
	const struct op_profile *profile = &result->profile;
	op_cleanup(op_profile_deinit) struct op_profile survey;

	op_profile_init(&survey);
	if (profile->samples.n && !(result->want & OP_WANT_OWN_UNITS) &&
	    !(profile->traits & OP_FIXED_PERIODS))
		OP_TRY(survey_sessions(result, spec, &survey));
	for (uint32_t i = 0; i < profile->events.n; i++) {
		struct op_event event = profile->events.v[i];
		uint32_t known;

		/* With no period of its own, the event changes nothing in the survey. */
		event.period = 0;
		OP_TRY(op_profile_event(&survey, &event, &known));
		units[i] =
			unit_weight(result, &event,
				    nominal_period(&survey, known) ?: nominal_period(profile, i));
	}
	return NULL;
}

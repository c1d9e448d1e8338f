// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/hash.h"
#include "libop/profile/probe_tag.h"
#include "libop/query/columns.h"
#include "libop/query/steps.h"

struct verdict {
	const char *app;
	uint32_t origin, image;
	bool included, excluded;
};

struct remainder {
	uint32_t context, site;
	uint64_t weight;
};

struct selector {
	struct op_result *result;
	const struct op_selection *spec;
	bool by_image; /* some condition looks at images */
	OP_VEC(bool) contexts; /* those that are wanted */
	OP_VEC(uint64_t) units; /* by event */
	struct op_table verdicts, remainders;
};

static void selector_deinit(struct selector *s)
{
	op_vec_deinit(&s->contexts);
	op_vec_deinit(&s->units);
	op_table_deinit(&s->verdicts);
	op_table_deinit(&s->remainders);
}

static op_must_check struct op_error *judge_contexts(struct selector *s)
{
	const struct op_profile *profile = &s->result->profile;

	OP_TRY(op_vec_resize(&s->contexts, profile->contexts.n));
	for (uint32_t i = 0; i < profile->contexts.n; i++) {
		const struct op_context *context = op_context_at(profile, i);
		const struct op_event *event = &profile->events.v[context->event];
		bool named = op_words_have(&s->spec->values[OP_TAG_EVENT], event->name);

		bool late = event->kind == OP_EVENT_PROBE && context->tag & OP_PROBE_LATE;

		s->contexts.v[i] = op_event_is_shown(s->result, event, named) &&
				   (!late || s->result->want & OP_WANT_LATE_RETURNS) &&
				   op_selection_wants_context(s->spec, context, event);
	}
	return NULL;
}

static op_must_check struct op_error *judge_image(struct selector *s, uint32_t context,
						  uint32_t site, struct verdict *out)
{
	const struct op_profile *profile = &s->result->profile;
	const struct op_context *who = op_context_at(profile, context);
	bool added;

	*out = (struct verdict){ who->app, who->origin, op_site_at(profile, site)->image, true,
				 false };
	if (!s->by_image)
		return NULL;

	struct verdict *verdict = op_table_put(&s->verdicts, out, &added);

	if (!verdict)
		return op_error_nomem();
	if (added) {
		struct op_filing filing = { &profile->images.v[out->image], NULL,
					    &profile->origins.v[who->origin] };
		const struct op_ident *ident = &filing.image->ident;

		if (op_is_filed_under_app(filing.origin, ident->kind) && who->app != ident->path)
			filing.app = who->app;
		verdict->included = op_selection_includes_image(s->spec, &filing);
		verdict->excluded = op_selection_excludes_image(s->spec, &filing) ||
				    (filing.app && s->result->query->exclude_dependent);
	}
	*out = *verdict;
	return NULL;
}

/*
 * What is left of a weight is carried to the next sample at the same place, so that a place's sum
 * is the same with or without stacks and times. A place starts with a remainder that is as good
 * as random, so that rounding favours none.
 */
static op_must_check struct op_error *find_value(struct selector *s, const struct op_sample *sample,
						 uint64_t *value)
{
	const struct op_profile *profile = &s->result->profile;
	uint64_t unit = s->units.v[op_context_at(profile, sample->context)->event];
	bool added;

	*value = unit ? sample->weight / unit : sample->count;
	if (unit && sample->weight % unit) {
		struct remainder key = { sample->context, sample->site, 0 };
		struct remainder *rest = op_table_put(&s->remainders, &key, &added);

		if (!rest)
			return op_error_nomem();
		if (added)
			rest->weight = (op_hash_mix(key.context + 1ULL,
						    op_site_at(profile, key.site)->offset) >>
					16) %
				       unit;
		rest->weight += sample->weight % unit;
		*value += rest->weight / unit;
		rest->weight %= unit;
	}
	*value = *value ?: 1;
	return NULL;
}

static op_must_check struct op_error *select_samples(struct selector *s)
{
	struct op_result *result = s->result;
	const struct op_profile *profile = &result->profile;

	for (uint32_t i = 0; i < profile->samples.n; i++) {
		const struct op_sample *sample = op_sample_at(profile, i);
		struct op_result_entry entry = { 0,	  0,	  i, sample->context, sample->site,
						 OP_NONE, OP_NONE };
		struct verdict verdict;

		if (!s->contexts.v[sample->context] || !(sample->count || sample->weight))
			continue;
		OP_TRY(judge_image(s, sample->context, sample->site, &verdict));
		if (!verdict.included || verdict.excluded)
			continue;
		OP_TRY(find_value(s, sample, &entry.value));
		OP_TRY(op_vec_push(&result->entries, entry));
	}
	return NULL;
}

static op_must_check struct op_error *select_arcs(struct selector *s)
{
	op_vec_each(arc, &s->result->profile.arcs) {
		struct verdict caller, callee;

		if (!s->contexts.v[arc->context] || !arc->count)
			continue;
		OP_TRY(judge_image(s, arc->context, arc->caller_site, &caller));
		OP_TRY(judge_image(s, arc->context, arc->callee_site, &callee));
		if (caller.included && !caller.excluded && !callee.excluded)
			OP_TRY(op_vec_push(&s->result->pairs,
					   (struct op_pair){ arc->count, 0, arc->context, OP_NONE,
							     OP_NONE, arc->caller_site,
							     arc->callee_site }));
	}
	return NULL;
}

static void set_origin(struct op_result *result)
{
	static const struct op_origin unknown = { "", "", "", "", "", "", "", 0, 0, 0, 0 };
	const struct op_profile *profile = &result->profile;

	result->origin = profile->origins.n ? profile->origins.v : &unknown;
	if (result->entries.n)
		result->origin += op_context_at(profile, result->entries.v[0].context)->origin;
}

struct op_error *op_query_select(struct op_result *result, const struct op_selection *spec)
{
	const struct op_words *values = spec->values;
	op_cleanup(selector_deinit) struct selector s = {
		.result = result,
		.spec = spec,
		.by_image = result->query->exclude_dependent || values[OP_TAG_IMAGE].n ||
			    values[OP_TAG_LIB_IMAGE].n || values[OP_TAG_IMAGE_EXCLUDE].n ||
			    values[OP_TAG_BARE].n,
		.verdicts = OP_TABLE_INIT(struct verdict, offsetof(struct verdict, included)),
		.remainders = OP_TABLE_INIT(struct remainder, offsetof(struct remainder, weight)),
	};

	if (result->query->wall)
		OP_TRY(op_check_wall(result));
	OP_TRY(op_vec_resize(&s.units, result->profile.events.n));
	op_find_units(result, s.units.v);
	OP_TRY(judge_contexts(&s));
	OP_TRY(select_samples(&s));
	OP_TRY(select_arcs(&s));
	set_origin(result);
	return op_make_columns(result);
}

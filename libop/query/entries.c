// SPDX-License-Identifier: GPL-2.0-or-later
/* Selects the samples and arcs that the specification asks for, and gives each its value. */
#include "libop/profile/probe_tag.h"
#include "libop/query/columns.h"
#include "libop/query/content.h"
#include "libop/query/periods.h"
#include "libop/query/rounding.h"
#include "libop/query/steps.h"

/* Whether the specification takes an image in one application. It is cached, as globs are slow. */
struct image_match {
	const char *app, *started_as;
	uint32_t origin, image;
	bool included, excluded;
};

struct entry_selector {
	struct op_result *result;
	const struct op_selection *spec;
	bool by_image; /* some condition looks at images */
	OP_VEC(bool) contexts; /* by context: whether it is selected */
	OP_VEC(uint64_t) units; /* by event: see op_unit_weights() */
	struct op_table image_matches;
};

static void selector_deinit(struct entry_selector *s)
{
	op_vec_deinit(&s->contexts);
	op_vec_deinit(&s->units);
	op_table_deinit(&s->image_matches);
}

bool op_query_selects_context(const struct op_result *result, const struct op_selection *spec,
			      const struct op_context *context)
{
	const struct op_event *event = &result->profile.events.v[context->event];
	bool named = op_words_have(&spec->values[OP_TAG_EVENT], event->name);
	bool late = event->kind == OP_EVENT_PROBE && context->tag & OP_PROBE_LATE;

	return op_event_is_shown(result, event, named) &&
	       (!late || result->want & OP_WANT_LATE_RETURNS) &&
	       op_selection_wants_context(spec, context, event);
}

static op_must_check struct op_error *match_contexts(struct entry_selector *s)
{
	op_table_each(const struct op_context, context, &s->result->profile.contexts)
		OP_TRY(op_vec_push(&s->contexts,
				   op_query_selects_context(s->result, s->spec, context)));
	return NULL;
}

static op_must_check struct op_error *match_image(struct entry_selector *s, uint32_t context,
						  uint32_t site, struct image_match *out)
{
	const struct op_profile *profile = &s->result->profile;
	const struct op_context *ctx = op_context_at(profile, context);
	bool added;

	*out = (struct image_match){ .app = ctx->app,
				     .started_as = ctx->started_as,
				     .origin = ctx->origin,
				     .image = op_site_at(profile, site)->image,
				     .included = true };
	if (!s->by_image)
		return NULL;

	struct image_match *match = op_table_put(&s->image_matches, out, &added);

	OP_TRY_ALLOC(match);
	if (added) {
		struct op_image_use use = { .image = &profile->images.v[out->image],
					    .origin = &profile->origins.v[ctx->origin] };
		const struct op_ident *ident = &use.image->ident;

		if (op_is_listed_under_app(use.origin, ident->kind) && ctx->app != ident->path)
			use.app = ctx->app;
		if (use.app || ctx->app == ident->path)
			use.started_as = ctx->started_as;
		match->included = op_selection_includes_image(s->spec, &use);
		match->excluded = op_selection_excludes_image(s->spec, &use) ||
				  (use.app && s->result->query->exclude_dependent);
	}
	*out = *match;
	return NULL;
}

static op_must_check struct op_error *select_samples(struct entry_selector *s)
{
	struct op_result *result = s->result;
	const struct op_profile *profile = &result->profile;

	for (uint32_t i = 0; i < profile->samples.n; i++) {
		const struct op_sample *sample = op_sample_at(profile, i);
		struct op_result_entry entry = { .sample = i,
						 .context = sample->context,
						 .site = sample->site,
						 .shown_site = sample->site,
						 .symbol = OP_NONE,
						 .frame = OP_NONE };
		struct image_match match;

		if (!s->contexts.v[sample->context] || !(sample->count || sample->weight) ||
		    !op_selection_wants_process(s->spec, op_context_at(profile, sample->context),
						op_sample_process(profile, sample)))
			continue;
		OP_TRY(match_image(s, sample->context, sample->site, &match));
		if (!match.included || match.excluded)
			continue;
		OP_TRY(op_vec_push(&result->entries, entry));
	}
	return NULL;
}

static op_must_check struct op_error *select_arcs(struct entry_selector *s)
{
	op_vec_each(arc, &s->result->profile.arcs) {
		struct image_match caller, callee;

		if (!s->contexts.v[arc->context] || !arc->count ||
		    !op_selection_wants_process(
			    s->spec, op_context_at(&s->result->profile, arc->context), NULL))
			continue;
		OP_TRY(match_image(s, arc->context, arc->caller_site, &caller));
		OP_TRY(match_image(s, arc->context, arc->callee_site, &callee));
		if (caller.included && !caller.excluded && !callee.excluded)
			OP_TRY(op_vec_push(&s->result->pairs,
					   (struct op_pair){ .value = arc->count,
							     .context = arc->context,
							     .caller_site = arc->caller_site,
							     .callee_site = arc->callee_site }));
	}
	return NULL;
}

static void set_origin(struct op_result *result)
{
	static const struct op_origin unknown = OP_ORIGIN_UNKNOWN;
	const struct op_profile *profile = &result->profile;

	result->origin = profile->origins.n ? profile->origins.v : &unknown;
	op_vec_each(entry, &result->entries) {
		const struct op_origin *origin =
			&profile->origins.v[op_context_at(profile, entry->context)->origin];

		if (entry == result->entries.v ||
		    (origin != result->origin && (strcmp(origin->host, result->origin->host) ?:
							  op_cmp(origin, result->origin)) < 0))
			result->origin = origin;
	}
}

struct op_error *op_query_select(struct op_result *result, const struct op_selection *spec)
{
	op_cleanup(selector_deinit) struct entry_selector s = {
		.result = result,
		.spec = spec,
		.by_image = result->query->exclude_dependent || op_selection_needs_images(spec),
		.image_matches =
			OP_TABLE_INIT(struct image_match, offsetof(struct image_match, included)),
	};

	if (result->query->wall)
		OP_TRY(op_check_wall(result));
	OP_TRY(op_vec_resize(&s.units, result->profile.events.n));
	OP_TRY(op_unit_weights(result, spec, s.units.v));
	OP_TRY(match_contexts(&s));
	OP_TRY(select_samples(&s));
	OP_TRY(op_round_entries(result, s.units.v));
	if (result->want & OP_WANT_ORDER)
		OP_TRY(op_order_entries(result));
	OP_TRY(select_arcs(&s));
	set_origin(result);
	return op_make_columns(result, s.units.v);
}

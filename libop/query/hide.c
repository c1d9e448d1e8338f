// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * --hide: takes frames out of the profile's own stacks, before anything is selected or named. So
 * every view sees a sample at the innermost frame that is left.
 */
#include "libop/query/rows.h"
#include "libop/query/steps.h"

#define NOTHING_LEFT "[hidden]"
#define MOSTLY_HIDDEN_PERCENT 50

struct hider {
	struct op_result *result;
	struct op_profile *profile;
	OP_VEC(uint32_t) shown; /* by node plus 1: what is left of that path, or OP_NONE */
	uint32_t nothing_left; /* a site, once it is needed */
};

static void hider_deinit(struct hider *h)
{
	op_vec_deinit(&h->shown);
}

static const struct op_ident *ident_at(const struct hider *h, uint32_t site)
{
	return &h->profile->images.v[op_site_at(h->profile, site)->image].ident;
}

/*
 * A runtime's frames need their host, which is often in a library. Reports fold it away in any
 * case, except with --native, which shows no runtime's frames and no host that was never seen.
 */
static bool is_hidden(const struct hider *h, uint32_t caller, uint32_t site)
{
	const struct op_query *query = h->result->query;
	const struct op_ident *ident = ident_at(h, site);
	bool is_host = caller != OP_NONE &&
		       ident_at(h, op_node_at(h->profile, caller)->site)->kind == OP_IMAGE_RUNTIME;

	if (op_image_kind_is_kernel(ident->kind))
		return true;
	if (ident->kind == OP_IMAGE_RUNTIME || (is_host && ident->kind == OP_IMAGE_UNKNOWN))
		return query->native;
	return query->hide == OP_HIDE_LIBRARIES && op_ident_is_library(ident) &&
	       (!is_host || query->native);
}

static op_must_check struct op_error *hide_callers(struct hider *h)
{
	uint32_t n = h->profile->nodes.n;

	OP_TRY(op_vec_push(&h->shown, OP_NONE));
	for (uint32_t i = 0; i < n; i++) {
		struct op_node node = *op_node_at(h->profile, i);
		uint32_t shown = h->shown.v[node.parent + 1];

		if (!is_hidden(h, node.parent, node.site))
			OP_TRY(op_profile_node(h->profile, shown, node.site, &shown));
		OP_TRY(op_vec_push(&h->shown, shown));
	}
	return NULL;
}

static op_must_check struct op_error *add_placeholder(struct hider *h)
{
	uint32_t image;

	OP_TRY(op_profile_image(h->profile, &(struct op_ident){ .path = NOTHING_LEFT }, "",
				&image));
	OP_TRY(op_profile_add_function(h->profile, image,
				       &(struct op_function){ .size = 1, .name = NOTHING_LEFT }));
	return op_profile_site(h->profile, image, 0, &h->nothing_left);
}

/* Samples that have become equal stay apart, since the series knows them by their indexes. */
static op_must_check struct op_error *hide_leaf(struct hider *h, struct op_sample *sample)
{
	bool hidden = is_hidden(h, sample->caller, sample->site);

	sample->caller = h->shown.v[sample->caller + 1];
	if (!hidden)
		return NULL;
	if (sample->caller == OP_NONE) {
		if (h->nothing_left == OP_NONE)
			OP_TRY(add_placeholder(h));
		sample->site = h->nothing_left;
		return NULL;
	}
	sample->site = op_node_at(h->profile, sample->caller)->site;
	sample->caller = op_node_at(h->profile, sample->caller)->parent;
	h->result->charged_calls.v[sample->site] = true;
	return NULL;
}

struct op_error *op_query_hide(struct op_result *result)
{
	op_cleanup(hider_deinit) struct hider h = { .result = result,
						    .profile = &result->profile,
						    .nothing_left = OP_NONE };
	uint64_t all = 0, stackless = 0;

	OP_TRY(op_vec_resize(&result->charged_calls, h.profile->sites.n));
	OP_TRY(hide_callers(&h));
	op_table_each(struct op_sample, sample, &h.profile->samples) {
		all += sample->count;
		if (op_context_at(h.profile, sample->context)->end == OP_END_NO_STACK)
			stackless += sample->count;
		OP_TRY(hide_leaf(&h, sample));
	}
	if (op_percent(stackless, all) > MOSTLY_HIDDEN_PERCENT)
		op_result_warn(result, op_error_new(ENODATA, "record without --no-callgraph",
						    "the samples have no callers, so what --hide "
						    "hides is counted as " NOTHING_LEFT));
	return NULL;
}

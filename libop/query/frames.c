// SPDX-License-Identifier: GPL-2.0-or-later
/* From the profile's tree of call sites to the result's tree of symbols. */
#include <inttypes.h>

#include "libop/profile/reader.h"
#include "libop/query/steps.h"
#include "libop/query/symbols.h"

struct namer {
	struct op_result *result;
	struct op_symbolizer symbols;
	/* Each node's innermost frame plus 1, or 0: in complete stacks, and in truncated ones. */
	OP_VEC(uint32_t) frames[2];
	OP_VEC(uint32_t) pending;
};

static void namer_deinit(struct namer *n)
{
	op_symbolizer_deinit(&n->symbols);
	op_vec_deinit(&n->frames[0]);
	op_vec_deinit(&n->frames[1]);
	op_vec_deinit(&n->pending);
}

/* These two move @frame inwards. */
static op_must_check struct op_error *enter_mark(struct namer *n, const char *name, uint32_t flags,
						 uint32_t *frame)
{
	struct op_frame key = { *frame, 0, OP_NONE };

	OP_TRY(op_symbolize_mark(&n->symbols, name, flags, &key.symbol));
	return op_table_intern(&n->result->frames, &key, frame);
}

static op_must_check struct op_error *enter_site(struct namer *n, uint32_t site, uint32_t *frame)
{
	uint32_t shown = n->result->want & OP_WANT_CALL_SITES ? site : OP_NONE;
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&n->symbols, site, &chain, &length));
	for (size_t i = 0; i < length; i++)
		OP_TRY(op_table_intern(&n->result->frames,
				       &(struct op_frame){ *frame, chain[i], shown }, frame));
	return NULL;
}

static op_must_check struct op_error *enter_callers(struct namer *n, uint32_t node, bool truncated,
						    uint32_t *frame)
{
	const struct op_profile *profile = &n->result->profile;

	OP_TRY(op_vec_resize(&n->frames[truncated], profile->nodes.n));

	uint32_t *known = n->frames[truncated].v;

	for (; node != OP_NONE && !known[node]; node = op_node_at(profile, node)->parent)
		OP_TRY(op_vec_push(&n->pending, node));
	*frame = node == OP_NONE ? OP_NONE : known[node] - 1;
	if (node == OP_NONE && truncated)
		OP_TRY(enter_mark(n, "[truncated]", OP_SYMBOL_TRUNCATED, frame));
	while (n->pending.n) {
		node = n->pending.v[--n->pending.n];
		OP_TRY(enter_site(n, op_node_at(profile, node)->site, frame));
		known[node] = *frame + 1;
	}
	return NULL;
}

static op_must_check struct op_error *find_frame(struct namer *n, struct op_result_entry *entry)
{
	const struct op_profile *profile = &n->result->profile;
	const struct op_context *context = op_context_at(profile, entry->context);

	OP_TRY(enter_callers(n, op_sample_at(profile, entry->sample)->caller,
			     op_stack_is_truncated(context->end), &entry->frame));
	OP_TRY(enter_site(n, entry->site, &entry->frame));
	if (profile->events.v[context->event].kind != OP_EVENT_OFF_CPU)
		return NULL;
	return enter_mark(n, context->tag == OP_OFF_CPU_RUNNABLE ? "[runnable]" : "[sleep]", 0,
			  &entry->frame);
}

static op_must_check struct op_error *find_leaf(struct namer *n, uint32_t site, uint32_t *symbol)
{
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&n->symbols, site, &chain, &length));
	*symbol = length ? chain[length - 1] : OP_NONE;
	return NULL;
}

static op_must_check struct op_error *name_entries(struct namer *n)
{
	struct op_result *result = n->result;
	const struct op_result_image *image = NULL;
	uint64_t outside = 0;
	size_t kept = 0;

	op_vec_each(entry, &result->entries) {
		OP_TRY(find_leaf(n, entry->site, &entry->symbol));
		if (entry->symbol == OP_NONE) {
			outside += entry->value;
			image = op_result_site_image(result, entry->site);
			continue;
		}
		if (result->want & (OP_WANT_STACKS | OP_WANT_CALLS))
			OP_TRY(find_frame(n, entry));
		result->entries.v[kept++] = *entry;
		if (kept % 1024 == 0)
			op_progress(result->query->notices, "finding names", kept,
				    result->entries.n);
	}
	op_progress(result->query->notices, NULL, 0, 0);
	result->entries.n = kept;
	if (outside)
		op_result_warn(result,
			       op_error_new(ERANGE, "the summary by image has them",
					    "%" PRIu64 " samples (some in %s) are outside every "
					    "symbol, and are left out as %s left them out",
					    outside, image->name,
					    result->profile.images.v[image->index].naming->tool));
	return NULL;
}

static op_must_check struct op_error *name_pairs(struct namer *n)
{
	struct op_result *result = n->result;
	size_t kept = 0;

	op_vec_each(pair, &result->pairs) {
		OP_TRY(find_leaf(n, pair->caller_site, &pair->caller));
		OP_TRY(find_leaf(n, pair->callee_site, &pair->callee));
		if (pair->caller == OP_NONE || pair->callee == OP_NONE)
			continue;
		/* Calls within an image that has no symbols are no recursion. */
		if (pair->caller != pair->callee || result->symbols.v[pair->caller].size)
			result->pairs.v[kept++] = *pair;
	}
	result->pairs.n = kept;
	return NULL;
}

struct op_error *op_query_name(struct op_result *result)
{
	op_cleanup(namer_deinit) struct namer n = { .result = result };

	OP_TRY(op_symbolizer_init(&n.symbols, result));
	OP_TRY(name_entries(&n));
	return name_pairs(&n);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the profile's tree of call sites into the result's tree of symbols. */
#include <inttypes.h>

#include "libop/profile/reader.h"
#include "libop/query/steps.h"
#include "libop/query/symbols.h"

struct frame_builder {
	struct op_result *result;
	struct op_symbolizer symbols;
	/*
	 * By node: its innermost frame plus 1, or 0 if it has none yet. Truncated stacks use the
	 * second array, because they hang under a "[truncated]" root.
	 */
	OP_VEC(uint32_t) frames[2];
	OP_VEC(uint32_t) pending;
};

static void builder_deinit(struct frame_builder *n)
{
	op_symbolizer_deinit(&n->symbols);
	op_vec_deinit(&n->frames[0]);
	op_vec_deinit(&n->frames[1]);
	op_vec_deinit(&n->pending);
}

/* Each enter_*() function adds frames below *@frame, and leaves the innermost one there. */
static op_must_check struct op_error *enter_mark(struct frame_builder *n, const char *name,
						 uint32_t flags, uint32_t *frame)
{
	struct op_frame key = { .parent = *frame, .site = OP_NONE };

	OP_TRY(op_symbolize_mark(&n->symbols, name, flags, &key.symbol));
	return op_table_intern(&n->result->frames, &key, frame);
}

static op_must_check struct op_error *enter_site(struct frame_builder *n, uint32_t site,
						 uint32_t *frame)
{
	uint32_t shown = n->result->want & OP_WANT_CALL_SITES ? site : OP_NONE;
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&n->symbols, site, &chain, &length));
	for (size_t i = 0; i < length; i++)
		OP_TRY(op_table_intern(
			&n->result->frames,
			&(struct op_frame){ .parent = *frame, .symbol = chain[i], .site = shown },
			frame));
	return NULL;
}

static op_must_check struct op_error *enter_callers(struct frame_builder *n, uint32_t node,
						    bool truncated, uint32_t *frame)
{
	const struct op_profile *profile = &n->result->profile;

	OP_TRY(op_vec_resize(&n->frames[truncated], profile->nodes.n));

	uint32_t *known = n->frames[truncated].v;

	/*
	 * Climb to the nearest node that has a frame, and then add the frames on the way back down.
	 */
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

static op_must_check struct op_error *find_frame(struct frame_builder *n,
						 struct op_result_entry *entry)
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

static op_must_check struct op_error *find_leaf(struct frame_builder *n, uint32_t site,
						uint32_t *symbol)
{
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&n->symbols, site, &chain, &length));
	*symbol = length ? chain[length - 1] : OP_NONE;
	return NULL;
}

static op_must_check struct op_error *symbolize_entries(struct frame_builder *n)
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

static op_must_check struct op_error *symbolize_pairs(struct frame_builder *n)
{
	struct op_result *result = n->result;
	size_t kept = 0;

	op_vec_each(pair, &result->pairs) {
		OP_TRY(find_leaf(n, pair->caller_site, &pair->caller));
		OP_TRY(find_leaf(n, pair->callee_site, &pair->callee));
		if (pair->caller == OP_NONE || pair->callee == OP_NONE)
			continue;
		/* An image without symbols is one symbol, but a call within it is not recursion. */
		if (pair->caller != pair->callee || result->symbols.v[pair->caller].size)
			result->pairs.v[kept++] = *pair;
	}
	result->pairs.n = kept;
	return NULL;
}

struct op_error *op_query_symbolize(struct op_result *result)
{
	op_cleanup(builder_deinit) struct frame_builder n = { .result = result };

	OP_TRY(op_symbolizer_init(&n.symbols, result));
	OP_TRY(symbolize_entries(&n));
	return symbolize_pairs(&n);
}

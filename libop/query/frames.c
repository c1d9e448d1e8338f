// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the profile's tree of call sites into the result's tree of symbols. */
#include <inttypes.h>

#include "libop/profile/reader.h"
#include "libop/query/stack.h"
#include "libop/query/steps.h"

struct frame_builder {
	struct op_result *result;
	struct op_stack_builder stacks;
	/*
	 * By node: the stack down to it. Truncated stacks use the second array, because they hang under
	 * a "[truncated]" root.
	 */
	OP_VEC(struct known_stack {
		struct op_stack stack;
		bool done;
	}) known[2];
	OP_VEC(uint32_t) pending;
};

static void builder_deinit(struct frame_builder *b)
{
	op_stack_builder_deinit(&b->stacks);
	op_vec_deinit(&b->known[0]);
	op_vec_deinit(&b->known[1]);
	op_vec_deinit(&b->pending);
}

static op_must_check struct op_error *enter_callers(struct frame_builder *b, uint32_t node,
						    bool truncated, struct op_stack *stack)
{
	const struct op_profile *profile = &b->result->profile;

	OP_TRY(op_vec_resize(&b->known[truncated], profile->nodes.n));

	struct known_stack *known = b->known[truncated].v;

	/* Climb to the nearest node that is done, and then add the frames on the way back down. */
	for (; node != OP_NONE && !known[node].done; node = op_node_at(profile, node)->parent)
		OP_TRY(op_vec_push(&b->pending, node));
	if (node == OP_NONE)
		OP_TRY(op_stack_begin(&b->stacks, truncated, stack));
	else
		*stack = known[node].stack;
	while (b->pending.n) {
		node = b->pending.v[--b->pending.n];
		OP_TRY(op_stack_enter(&b->stacks, op_node_at(profile, node)->site, false, stack));
		known[node] = (struct known_stack){ .stack = *stack, .done = true };
	}
	return NULL;
}

/* Even a report without stacks needs those with a runtime's frames, to see where a leaf counts. */
static op_must_check struct op_error *find_frame(struct frame_builder *b,
						 struct op_result_entry *entry)
{
	const struct op_profile *profile = &b->result->profile;
	const struct op_context *context = op_context_at(profile, entry->context);
	const struct op_sample *sample = op_sample_at(profile, entry->sample);
	enum op_event_kind kind = profile->events.v[context->event].kind;
	bool wanted = b->result->want & (OP_WANT_STACKS | OP_WANT_CALLS);
	struct op_stack stack;

	if (!wanted && op_result_runtime_site(b->result, sample) == OP_NONE)
		return NULL;
	OP_TRY(enter_callers(b, sample->caller, op_stack_is_truncated(context->end), &stack));
	/* A probed function is shown even if it is an interpreter's, since it was asked for by name. */
	if (kind == OP_EVENT_PROBE)
		OP_TRY(op_stack_show(&b->stacks, entry->site, &stack));
	else
		OP_TRY(op_stack_enter(&b->stacks, entry->site, true, &stack));
	entry->shown_site = stack.site;
	if (!wanted)
		return NULL;
	if (kind == OP_EVENT_OFF_CPU)
		OP_TRY(op_stack_mark(&b->stacks,
				     context->tag == OP_OFF_CPU_RUNNABLE ? "[runnable]" : "[sleep]",
				     0, &stack));
	entry->frame = stack.frame;
	return NULL;
}

static op_must_check struct op_error *find_leaf(struct frame_builder *b, uint32_t site,
						uint32_t *symbol)
{
	const uint32_t *chain;
	size_t length;

	OP_TRY(op_symbolize(&b->stacks.symbols, site, &chain, &length));
	*symbol = length ? chain[length - 1] : OP_NONE;
	return NULL;
}

static op_must_check struct op_error *symbolize_entries(struct frame_builder *b)
{
	struct op_result *result = b->result;
	const struct op_result_image *image = NULL;
	uint64_t outside = 0;
	size_t kept = 0;

	op_vec_each(entry, &result->entries) {
		OP_TRY(find_frame(b, entry));
		OP_TRY(find_leaf(b, entry->shown_site, &entry->symbol));
		if (entry->symbol == OP_NONE) {
			outside += entry->value;
			image = op_result_site_image(result, entry->site);
			continue;
		}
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

static op_must_check struct op_error *symbolize_pairs(struct frame_builder *b)
{
	struct op_result *result = b->result;
	size_t kept = 0;

	op_vec_each(pair, &result->pairs) {
		OP_TRY(find_leaf(b, pair->caller_site, &pair->caller));
		OP_TRY(find_leaf(b, pair->callee_site, &pair->callee));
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
	op_cleanup(builder_deinit) struct frame_builder b = { .result = result };

	OP_TRY(op_symbolizer_init(&b.stacks.symbols, result));
	OP_TRY(symbolize_entries(&b));
	return symbolize_pairs(&b);
}

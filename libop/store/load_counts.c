// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the rows of a segment's counts, or of its summary, into samples of the profile. */
#include "libop/store/loader.h"
#include "libop/store/samples.h"
#include "libop/store/summary.h"

static bool wants_series(const struct op_segment_loader *l, const struct op_context *context,
			 uint32_t event)
{
	return l->request->want_series &&
	       l->request->want_series(l->request->data, context, &l->profile->events.v[event]);
}

/* Gives @sample the row's context, and says whether its time is wanted in the series. */
static op_must_check struct op_error *find_context(struct op_segment_loader *l,
						   const struct op_count_row *row, bool broken,
						   struct op_sample *sample, bool *in_series)
{
	struct stored_context missing;
	struct stored_context *stored = &missing;

	if (row->context < l->contexts.n && l->contexts.v[row->context].present)
		stored = &l->contexts.v[row->context];
	else
		missing = (struct stored_context){ .context = { .app = "[unknown]",
								.comm = "[unknown]",
								.tgid = OP_NONE,
								.tid = OP_NONE,
								.cpu = OP_NONE,
								.end = OP_END_DAMAGED },
						   .event = OP_NONE };

	uint32_t end = broken ? OP_END_DAMAGED : stored->context.end;

	if (stored->event != row->event || stored->end != end) {
		struct op_context context = stored->context;

		context.origin = l->origin;
		context.event = l->events.v[row->event];
		context.end = stored->end = end;
		stored->event = row->event;
		OP_TRY(op_profile_context(l->profile, &context, &stored->index));
		stored->in_series =
			wants_series(l, op_context_at(l->profile, stored->index), context.event);
	}
	sample->context = stored->index;
	*in_series = stored->in_series;
	return NULL;
}

static bool may_be_folded(const struct op_segment_loader *l, uint32_t image, uint32_t caller)
{
	return caller && caller <= l->tree.nodes.n && l->tree.nodes.v[caller - 1].has_runtime &&
	       !op_image_kind_is_kernel(l->profile->images.v[image].ident.kind);
}

static op_must_check struct op_error *load_row(struct op_segment_loader *l, uint32_t image,
					       const struct op_count_row *row)
{
	const struct op_load_request *request = l->request;
	struct op_sample sample = { .caller = OP_NONE,
				    .time = row->time,
				    .count = row->count,
				    .weight = row->weight,
				    .peak = row->peak,
				    .cpu_ns = row->cpu_ns };
	bool broken = false, in_series;

	if (request->stacks || may_be_folded(l, image, row->caller))
		OP_TRY(op_tree_resolve(&l->tree, l->profile, l->images.v, l->images.n, row->caller,
				       &sample.caller, &broken));
	OP_TRY(find_context(l, row, broken, &sample, &in_series));
	OP_TRY(op_processes_resolve(&l->processes, l->profile, row->process, &sample.process));
	OP_TRY(op_profile_site(l->profile, image,
			       request->detail == OP_DETAIL_SITES ? row->offset : 0, &sample.site));
	if (in_series)
		return op_profile_add_to_series(l->profile, &sample);
	sample.time = request->times ? row->time : 0;
	return op_profile_add_sample(l->profile, &sample);
}

/* Starts to decode the current block, which holds counts. */
static void begin_counts(struct op_segment_loader *l, struct op_counts_reader *counts)
{
	struct op_reader r = op_block_payload(&l->blocks);

	op_read_varint(&r);
	op_counts_begin(counts, &r);
	counts->failed |= counts->row.event >= l->events.n;
}

struct op_error *op_loader_add_counts(struct op_segment_loader *l,
				      const struct deferred_counts *block)
{
	const struct op_load_request *request = l->request;
	struct op_counts_reader counts;

	l->blocks.stored = op_reader_of(op_buffer_text(&l->counts) + block->at, block->size);
	l->blocks.compressed = block->compressed;
	begin_counts(l, &counts);
	while (op_counts_next(&counts)) {
		l->samples_read += counts.row.count;
		if (counts.row.time >= request->since &&
		    (!request->until || counts.row.time < request->until))
			OP_TRY(load_row(l, l->images.v[block->number], &counts.row));
	}
	if (!counts.failed)
		l->profile->tick = op_max(l->profile->tick, counts.tick);
	else if (!l->warned)
		op_loader_warn_damaged(l, block->file);
	return NULL;
}

bool op_loader_minutes_will_do(const struct op_segment_loader *l)
{
	if (op_grid_is_made_of(l->profile->series.grid, OP_SUMMARY_STEP))
		return true;
	op_vec_each(stored, &l->contexts)
		op_vec_each(event, &l->events)
			if (stored->present && wants_series(l, &stored->context, *event))
				return false;
	return true;
}

struct op_error *op_loader_add_summary_counts(struct op_segment_loader *l, uint64_t tick)
{
	struct op_counts_reader counts = { 0 };

	do {
		if (l->blocks.kind != OP_BLOCK_COUNTS)
			continue;
		l->profile->tick = op_max(l->profile->tick, tick);
		for (begin_counts(l, &counts); op_counts_next(&counts);)
			OP_TRY(load_row(l, l->all_images, &counts.row));
	} while (!counts.failed && op_block_next(&l->blocks));
	if (counts.failed)
		op_loader_warn_damaged(l, OP_STORE_SUMMARY);
	return NULL;
}

struct op_error *op_loader_add_unsampled(struct op_segment_loader *l)
{
	struct op_reader r = op_reader_of(l->log.unsampled.data, l->log.unsampled.size);

	while (op_reader_left(&r)) {
		const char *app = op_read_string(&r);
		uint64_t ns = op_read_varint(&r), runs = op_read_varint(&r);

		if (r.failed)
			op_loader_warn_damaged(l, OP_STORE_COMMIT);
		else
			OP_TRY(op_profile_add_unsampled(l->profile, app, ns, runs));
	}
	return op_buffer_error(&l->log.unsampled);
}

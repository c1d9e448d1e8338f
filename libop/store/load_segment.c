// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/load_segment.h"

#include "libop/store/loader.h"
#include "libop/store/summary.h"

static void add_totals(struct op_segment_loader *l)
{
	struct op_profile *profile = l->profile;
	uint64_t start = op_max(l->log.sum.start, l->request->since);
	uint64_t end = op_min(l->log.sum.end, l->request->until ?: UINT64_MAX);
	uint64_t committed_samples = 0;

	op_vec_each(file, &l->log.files)
		committed_samples += file->samples;
	if (committed_samples > l->samples_read)
		profile->stats.n[OP_STAT_LOST_DAMAGED] += committed_samples - l->samples_read;
	op_stats_add(&profile->stats, &l->log.sum.stats);
	for (size_t i = 0; i < op_min(l->events.n, (size_t)OP_EVENTS_MAX); i++)
		op_counter_times_add(&profile->events.v[l->events.v[i]].times,
				     &l->log.sum.stats.times[i]);
	profile->start = profile->start ? op_min(profile->start, start) : start;
	profile->end = op_max(profile->end, end);
}

/* Reads a summary up to its first counts, and leaves that block current. */
static op_must_check struct op_error *read_summary_head(struct op_segment_loader *l)
{
	op_commit_log_clear(&l->log);
	while (op_block_next(&l->blocks) && l->blocks.kind != OP_BLOCK_COUNTS &&
	       l->blocks.kind != OP_BLOCK_SUMMARY) {
		if (l->blocks.kind != OP_BLOCK_CONTEXTS) {
			OP_TRY(op_commit_log_add(&l->log, &l->blocks, 0, 0));
			continue;
		}

		struct op_reader r = op_block_payload(&l->blocks);

		OP_TRY(op_loader_read_contexts(l, &r));
		l->log.damaged |= r.failed;
	}
	return NULL;
}

/* Sets *@done if the segment's summary has all that the request wants of the segment. */
static op_must_check struct op_error *load_summary(struct op_segment_loader *l, bool *done)
{
	const struct op_load_request *request = l->request;
	struct op_summary_head head;
	bool wanted;

	if (request->times || request->processes || !op_summary_open(&l->blocks, l->dir, &head) ||
	    head.earliest < request->since || (request->until && head.latest >= request->until))
		return NULL;
	OP_TRY(read_summary_head(l));
	if (l->log.damaged || !l->log.sum.end)
		return NULL;
	OP_TRY(op_loader_read_description(l, &wanted));
	*done = !wanted || op_loader_minutes_will_do(l);
	if (!wanted || !*done)
		return NULL;
	OP_TRY(op_loader_add_summary_counts(l, head.tick));
	add_totals(l);
	return op_loader_add_unsampled(l);
}

struct op_error *op_load_segment(struct op_segment_loader *l, int dir, const char *path,
				 bool *abandoned)
{
	bool wanted, done = false;

	op_loader_begin_segment(l, dir, path);
	if (l->request->detail == OP_DETAIL_TOTALS)
		OP_TRY(load_summary(l, &done));
	if (done)
		return NULL;
	OP_TRY(op_loader_read_tables(l, dir, path, abandoned, &wanted));
	if (!wanted)
		return NULL;
	op_vec_each(block, &l->deferred)
		OP_TRY(op_loader_add_counts(l, block));
	add_totals(l);
	return op_loader_add_unsampled(l);
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/summary.h"

#include "libop/store/fields.h"
#include "libop/store/samples.h"

void op_summary_writer_init(struct op_summary_writer *w, uint64_t tick)
{
	*w = (struct op_summary_writer){ .head = { .tick = tick, .earliest = UINT64_MAX },
					 .commits = { .closes = true } };
	op_profile_init(&w->sums);
}

void op_summary_writer_deinit(struct op_summary_writer *w)
{
	op_profile_deinit(&w->sums);
	op_vec_deinit(&w->contexts);
	op_buffer_deinit(&w->unsampled);
}

static void cover(struct op_summary_head *head, uint64_t start, uint64_t end)
{
	head->earliest = op_min(head->earliest, start);
	head->latest = op_max(head->latest, end);
}

static op_must_check struct op_error *add_samples(struct op_summary_writer *w,
						  const struct op_profile *tables)
{
	while (w->contexts.n < tables->contexts.n) {
		struct op_context context = *op_context_at(tables, (uint32_t)w->contexts.n);
		uint32_t index;

		context.tgid = context.tid = context.cpu = OP_NONE;
		OP_TRY(op_profile_context(&w->sums, &context, &index));
		OP_TRY(op_vec_push(&w->contexts, index));
	}
	op_table_each(const struct op_sample, sample, &tables->samples) {
		struct op_sample sum = *sample;

		cover(&w->head, sample->time, sample->time);
		sum.context = w->contexts.v[sample->context];
		sum.caller = sum.site = sum.process = 0;
		sum.time -= sum.time % OP_SUMMARY_STEP;
		OP_TRY(op_profile_add_sample(&w->sums, &sum));
	}
	return NULL;
}

void op_summary_add_samples(struct op_summary_writer *w, const struct op_profile *tables)
{
	w->failed = w->failed || op_failed(add_samples(w, tables));
}

void op_summary_add_commit(struct op_summary_writer *w, const struct op_commit *commit)
{
	cover(&w->head, commit->start, commit->end);
	op_commit_add(&w->commits, commit);
	op_put_bytes(&w->unsampled, commit->unsampled.data, commit->unsampled.size);
}

static op_must_check struct op_error *put_counts(const struct op_profile *sums,
						 struct op_block_writer *blocks)
{
	op_auto_vec OP_VEC(struct op_count_row) rows = { 0 };

	op_table_each(const struct op_sample, sum, &sums->samples)
		OP_TRY(op_vec_push(&rows, (struct op_count_row){
						  .time = sum->time,
						  .count = sum->count,
						  .weight = sum->weight,
						  .peak = sum->peak,
						  .cpu_ns = sum->cpu_ns,
						  .event = op_context_at(sums, sum->context)->event,
						  .context = sum->context,
					  }));
	op_vec_sort(&rows, op_count_row_compare);
	for (size_t first = 0, end = 0; first < rows.n; first = end) {
		while (end < rows.n && rows.v[end].event == rows.v[first].event)
			end++;
		OP_TRY(op_counts_put(blocks, rows.v + first, end - first, OP_SUMMARY_STEP));
	}
	return NULL;
}

struct op_error *op_summary_put(struct op_summary_writer *w, const struct op_buffer *description,
				struct op_block_writer *blocks)
{
	OP_TRY_ALLOC(!w->failed && !w->unsampled.failed && !description->failed);
	op_block_begin_file(blocks, 0);
	op_put_bytes(&blocks->head, description->data, description->size);
	OP_TRY(op_block_finish(blocks, OP_BLOCK_SEGMENT, 0));
	OP_TRY(op_contexts_put(blocks, &w->sums, 0));
	w->commits.unsampled = op_reader_of(w->unsampled.data, w->unsampled.size);
	OP_TRY(op_commit_put(blocks, &w->commits));
	OP_TRY(put_counts(&w->sums, blocks));
	op_put_varint(&blocks->head, w->head.tick);
	op_put_varint(&blocks->head, w->head.earliest);
	op_put_varint(&blocks->head, w->head.latest - w->head.earliest);
	return op_block_finish(blocks, OP_BLOCK_SUMMARY, 0);
}

bool op_summary_open(struct op_block_reader *blocks, int segment, struct op_summary_head *head)
{
	if (op_failed(op_block_open(blocks, segment, OP_STORE_SUMMARY)))
		return false;

	size_t first_block = blocks->off;

	/* The summary block comes last, so a file that was cut between two blocks lacks it. */
	do {
		if (!op_block_next(blocks) || blocks->damaged)
			return false;
	} while (blocks->kind != OP_BLOCK_SUMMARY);

	struct op_reader r = op_block_payload(blocks);

	head->tick = op_read_varint(&r);
	head->earliest = op_read_varint(&r);
	head->latest = head->earliest + op_read_varint(&r);
	blocks->off = first_block;
	return !r.failed && head->latest >= head->earliest && head->tick &&
	       head->tick <= OP_SEGMENT_SPAN_S * OP_NS_PER_S;
}

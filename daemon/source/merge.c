// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/merge.h"

static bool earlier(const struct op_merge_lane *a, const struct op_merge_lane *b)
{
	return a->time < b->time || (a->time == b->time && a->index < b->index);
}

static void sift_down(struct op_merge_lane *heap, size_t n, size_t at)
{
	struct op_merge_lane moving = heap[at];

	for (size_t child; (child = 2 * at + 1) < n; at = child) {
		if (child + 1 < n && earlier(&heap[child + 1], &heap[child]))
			child++;
		if (!earlier(&heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

/* Loads the time of the oldest record of @lane, and returns whether it is within @horizon. */
static bool is_due(struct op_source *source, struct op_merge_lane *lane, uint64_t horizon)
{
	const struct op_record *record = source->ops->peek(source, lane->index);

	if (record)
		lane->time = record->time;
	return record && record->time <= horizon;
}

static void drain(struct op_merger *merge, struct op_source *source, uint64_t horizon,
		  op_record_fn *take, void *data)
{
	struct op_merge_lane *heap = merge->heap.v;
	size_t n = 0;

	for (uint32_t i = 0; i < source->n_lanes; i++) {
		heap[n].index = i;
		if (is_due(source, &heap[n], horizon))
			n++;
	}
	for (size_t i = n / 2; i--;)
		sift_down(heap, n, i);
	while (n) {
		take(data, source->ops->peek(source, heap->index));
		source->ops->pop(source, heap->index);
		if (!is_due(source, heap, horizon))
			*heap = heap[--n];
		sift_down(heap, n, 0);
	}
}

struct op_error *op_merge_pass(struct op_merger *merge, struct op_source *source, uint64_t *horizon,
			       op_record_fn *take, void *data)
{
	OP_TRY(source->ops->fill(source, horizon));
	OP_TRY(op_vec_resize(&merge->heap, source->n_lanes));
	drain(merge, source, *horizon, take, data);
	if (source->ops->release)
		source->ops->release(source);
	return NULL;
}

void op_merge_deinit(struct op_merger *merge)
{
	op_vec_deinit(&merge->heap);
}

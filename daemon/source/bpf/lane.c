// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/lane.h"

#include "libop/kernel/kallsyms.h"

void op_bpf_decoder_find_scheduler(struct op_bpf_decoder *decoder)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	struct op_kallsym symbol;

	while (!decoder->scheduler_end && op_kallsyms_next(&list, &symbol)) {
		if (!strcmp(symbol.name, "__sched_text_start"))
			decoder->scheduler_start = symbol.address;
		else if (!strcmp(symbol.name, "__schedule"))
			decoder->schedule = symbol.address;
		else if (!strcmp(symbol.name, "__sched_text_end"))
			decoder->scheduler_end = symbol.address;
	}
}

static uint64_t take_new(const __u64 *total, uint64_t *reported)
{
	uint64_t before = *reported;

	*reported = __atomic_load_n(total, __ATOMIC_ACQUIRE);
	return *reported - before;
}

void op_bpf_lane_fill(struct op_bpf_lane *lane, struct op_stats *stats)
{
	lane->head = __atomic_load_n(&lane->ring->head, __ATOMIC_ACQUIRE);
	stats->n[lane->kind == OP_BPF_SAMPLES ? OP_STAT_LOST_OVERFLOW : OP_STAT_SWITCHES_LOST] +=
		take_new(&lane->ring->overflowed, &lane->overflowed);
	stats->n[OP_STAT_TARGET_CPU_NS] += take_new(&lane->ring->target_ns, &lane->target_ns);

	uint64_t held_up = take_new(&lane->ring->held_up, &lane->held_up);
	uint64_t missed = take_new(&lane->ring->missed, &lane->missed);

	held_up = op_min(held_up, missed);
	stats->n[OP_STAT_HELD_UP] += held_up;
	stats->n[OP_STAT_LOST_OTHER] += missed - held_up;
}

/* Makes the chain of a switch begin in the scheduler, as it does on the other sources. */
static void drop_own_frames(const struct op_bpf_decoder *decoder, struct op_sample_record *sample)
{
	uint64_t size = decoder->scheduler_end - decoder->scheduler_start;

	while (size && sample->n_kernel &&
	       *sample->kernel_chain - decoder->scheduler_start >= size) {
		sample->kernel_chain++;
		sample->n_kernel--;
	}
	sample->ip = sample->n_kernel ? *sample->kernel_chain : decoder->schedule;
}

static void finish_record(const struct op_bpf_decoder *decoder, struct op_record *record)
{
	struct op_sample_record *sample = &record->sample;

	if (record->type != OP_RECORD_SAMPLE && record->type != OP_RECORD_SWITCH_OUT)
		return;
	sample->has_uid = true;
	sample->uid = sample->probe;
	sample->probe = 0;
	if (record->type == OP_RECORD_SWITCH_OUT)
		drop_own_frames(decoder, sample);
}

const struct op_record *op_bpf_lane_peek(struct op_bpf_lane *lane,
					 const struct op_bpf_decoder *decoder)
{
	while (!lane->used && lane->tail < lane->head) {
		size_t at = lane->tail & (lane->size - 1);
		size_t size =
			op_min((size_t)(lane->head - lane->tail), lane->size + lane->slack - at);

		if (op_entry_parse(lane->ring->data + at, size, &decoder->events, &lane->record,
				   &lane->used))
			finish_record(decoder, &lane->record);
		else
			op_bpf_lane_pop(lane);
	}
	return lane->used ? &lane->record : NULL;
}

void op_bpf_lane_pop(struct op_bpf_lane *lane)
{
	lane->tail += lane->used;
	lane->used = 0;
	__atomic_store_n(&lane->ring->tail, lane->tail, __ATOMIC_RELEASE);
}

void op_bpf_lane_release(struct op_bpf_lane *lane)
{
	__atomic_store_n(&lane->ring->rang, 0, __ATOMIC_RELEASE);
}

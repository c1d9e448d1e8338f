// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/entry.h"

#include "libop/base/reader.h"

_Static_assert(OP_ENTRY_N_REGS == OP_REG_COUNT, "the driver's registers are the unwinder's");

#define PREFETCH_MAX (16UL << 10)

static bool set_damaged(struct op_record *record)
{
	op_record_set_lost(record, OP_STAT_LOST_OTHER, 1);
	return true;
}

static bool read_regs_and_stacks(struct op_reader *r, const struct op_entry *entry,
				 struct op_sample_record *sample)
{
	bool has_regs = entry->flags & OP_ENTRY_REGS;
	const void *regs = op_read_bytes(r, has_regs ? sizeof(sample->regs.r) : 0);
	bool has_red_zone = entry->flags & OP_ENTRY_RED_ZONE;
	const uint8_t *red_zone = op_read_bytes(r, has_red_zone ? OP_RED_ZONE : 0);
	const uint64_t *chain = op_read_bytes(r, entry->n_kernel * sizeof(uint64_t));
	const uint64_t *fp_chain = op_read_bytes(r, entry->n_links * sizeof(uint64_t));
	const uint64_t *page_map = op_read_bytes(r, entry->n_page_map * sizeof(uint64_t));
	const uint8_t *stack = op_read_bytes(r, entry->stack_size);

	op_read_bytes(r, entry->n_words ? -entry->stack_size % sizeof(uint64_t) : 0);
	sample->words = op_read_bytes(r, entry->n_words * sizeof(uint64_t));
	if (r->failed || entry->n_words > OP_RECIPE_WORDS_MAX)
		return false;
	sample->kernel_chain = chain;
	sample->n_kernel = entry->n_kernel;
	sample->stack = (struct op_stack_copy){ 0 };
	sample->regs.word_size = 0;
	if (!has_regs) {
		sample->regs.r[OP_REG_IP] = sample->regs.r[OP_REG_SP] = 0;
		return true;
	}
	memcpy(sample->regs.r, regs, sizeof(sample->regs.r));
	sample->regs.word_size = entry->flags & OP_ENTRY_32BIT ? 4 : 8;
	sample->n_words = entry->n_words;
	sample->stack.data[0] = stack;
	sample->stack.size[0] = entry->stack_size;
	sample->stack.red_zone = has_red_zone ? red_zone : NULL;
	sample->stack.fp_chain = fp_chain;
	sample->stack.n_fp_chain = entry->n_links;
	if (!(entry->flags & OP_ENTRY_ABSENT))
		return true;
	sample->stack.absent = page_map;
	return sample->regs.r[OP_REG_SP] % OP_STACK_PAGE + entry->stack_size <=
	       (uint64_t)entry->n_page_map * 64 * OP_STACK_PAGE;
}

/*
 * Another CPU wrote the next entry, and unwinding would miss the cache at each frame in turn. It is
 * probably as long as this one, which has @used bytes.
 */
static void prefetch_next(const uint8_t *data, size_t size, size_t used)
{
	size_t end = op_min(size, used + op_min(used, PREFETCH_MAX));

	for (size_t at = used; at < end; at += OP_SLOT_SIZE)
		__builtin_prefetch(data + at);
}

bool op_entry_parse(const void *data, size_t size, const struct op_entry_events *events,
		    struct op_record *record, size_t *used)
{
	struct op_reader r = op_reader_of(data, size);
	const struct op_entry *entry = op_read_bytes(&r, sizeof(*entry));
	struct op_sample_record *sample = &record->sample;

	*used = size;
	if (!entry || !entry->size || entry->size % OP_SLOT_SIZE || entry->size > size)
		return set_damaged(record);
	r.size = *used = entry->size;
	prefetch_next(data, size, entry->size);
	switch (entry->type) {
	case OP_ENTRY_SAMPLE:
		if (entry->counter >= OP_EVENTS_MAX)
			return set_damaged(record);
		record->type = OP_RECORD_SAMPLE;
		sample->event = events->of_counter[entry->counter];
		break;
	case OP_ENTRY_PROBE:
		record->type = OP_RECORD_PROBE;
		sample->event = events->probe;
		break;
	case OP_ENTRY_SWITCH_OUT:
	case OP_ENTRY_SWITCH_IN:
		record->type = entry->type == OP_ENTRY_SWITCH_IN ? OP_RECORD_SWITCH_IN :
								   OP_RECORD_SWITCH_OUT;
		sample->event = events->off_cpu;
		break;
	default:
		return false;
	}
	record->time = entry->time;
	record->tgid = entry->tgid;
	record->tid = entry->pid;
	sample->weight = entry->weight;
	sample->ip = entry->ip;
	sample->cgroup = entry->cgroup;
	sample->has_uid = false;
	sample->interrupted_ip = 0;
	sample->n_words = 0;
	sample->probe = entry->probe;
	sample->in_kernel = entry->flags & OP_ENTRY_KERNEL;
	sample->in_guest = entry->flags & OP_ENTRY_GUEST;
	sample->kernel_cut = entry->flags & OP_ENTRY_KERNEL_CUT;
	sample->no_user_stack = entry->flags & OP_ENTRY_USER_UNKNOWN;
	sample->runnable = entry->flags & OP_ENTRY_RUNNABLE;
	return read_regs_and_stacks(&r, entry, sample) || set_damaged(record);
}

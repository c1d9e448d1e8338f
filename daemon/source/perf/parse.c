// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/parse.h"

#include "libop/base/reader.h"
#include "module/uapi.h"

#define TRAILER_BYTES 24 /* struct sample_id: the pid and tid, the time, and the event ID */

struct ring_cursor {
	const struct op_perf_ring *ring;
	uint64_t at;
};

static uint64_t take(struct ring_cursor *c)
{
	c->at += sizeof(uint64_t);
	return op_perf_ring_get(c->ring, c->at - sizeof(uint64_t), uint64_t);
}

static void take_task_and_time(struct ring_cursor *c, struct op_record *record)
{
	record->tgid = op_perf_ring_get(c->ring, c->at, uint32_t);
	record->tid = op_perf_ring_get(c->ring, c->at + sizeof(uint32_t), uint32_t);
	c->at += 2 * sizeof(uint32_t);
	record->time = take(c);
}

static void take_chain(struct ring_cursor *c, uint32_t max, const struct op_perf_stream *stream,
		       struct op_perf_parsed *out)
{
	struct op_sample_record *sample = &out->record.sample;
	uint32_t all = 0;
	bool is_user = false;

	for (uint64_t n = take(c); n; n--) {
		uint64_t address = take(c);

		is_user |= address == PERF_CONTEXT_USER;
		if (address < PERF_CONTEXT_MAX && all < OP_PERF_CHAIN_MAX) {
			out->chain[all++] = address;
			sample->n_kernel += !is_user;
		}
	}
	/* The user part of the chain starts with the leaf, and only its callers are wanted. */
	if (all > sample->n_kernel && !sample->in_kernel && op_perf_stream_is_hardware(stream) &&
	    out->chain[sample->n_kernel] != sample->ip)
		sample->interrupted_ip = out->chain[sample->n_kernel];
	if (all > sample->n_kernel && !stream->drops_callers) {
		sample->stack.fp_chain = out->chain + sample->n_kernel + 1;
		sample->stack.n_fp_chain = all - sample->n_kernel - 1;
	}
	sample->kernel_chain = out->chain;
	sample->kernel_cut = sample->in_kernel && sample->n_kernel >= max;
}

/* PERF_SAMPLE_RAW is a 32-bit size and then the data, padded to end on a 64-bit word. */
static uint32_t take_probe_point(struct ring_cursor *c, uint32_t at)
{
	uint32_t size = op_perf_ring_get(c->ring, c->at, uint32_t), point = UINT32_MAX;

	if (at + sizeof(point) <= size)
		op_perf_ring_copy(c->ring, c->at + sizeof(size) + at, &point, sizeof(point));
	c->at += sizeof(size) + size;
	return point;
}

static void take_regs(struct ring_cursor *c, struct op_regs *regs)
{
	static const uint8_t order[OP_REG_COUNT] = OP_PERF_REGS_ORDER;
	uint64_t abi = take(c);

	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	regs->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
	for (int i = 0; i < OP_REG_COUNT; i++)
		regs->r[order[i]] = take(c);
}

static void take_stack(struct ring_cursor *c, struct op_stack_copy *stack)
{
	uint64_t slot = take(c), start = c->at;

	if (!slot)
		return;
	c->at += slot;

	uint64_t used = op_min(take(c), slot);

	stack->data[0] = op_perf_ring_at(c->ring, start);
	stack->size[0] = (uint32_t)op_perf_ring_contiguous(c->ring, start, used);
	stack->data[1] = c->ring->data;
	stack->size[1] = (uint32_t)used - stack->size[0];
}

/*
 * For a task that has registers but has given up its memory, the kernel writes a 0 after the empty
 * stack and reserves no room for it. That moves the cgroup into the next field.
 */
static uint64_t take_cgroup(struct ring_cursor *c, uint64_t fields)
{
	uint64_t id = take(c);

	return id || !(fields & PERF_SAMPLE_DATA_PAGE_SIZE) ? id : take(c);
}

/* The interrupted code's link register. The stray 0 that take_cgroup() tells of comes before it. */
static void take_kernel_link(struct ring_cursor *c, struct op_perf_parsed *out)
{
	struct op_sample_record *sample = &out->record.sample;
	uint64_t abi = take(c) ?: take(c), link = take(c);

	link = OP_KERNEL_LINK(link);
	if (!abi || !link || !sample->n_kernel)
		return;
	memmove(out->chain + 2, out->chain + 1,
		(sample->n_kernel + sample->stack.n_fp_chain) * sizeof(*out->chain));
	out->chain[1] = link;
	sample->n_kernel++;
	if (sample->stack.fp_chain)
		sample->stack.fp_chain++;
}

void op_perf_parse_sample(const struct op_perf_ring *ring, uint64_t at,
			  const struct op_perf_plan *plan, const struct op_perf_stream *stream,
			  struct op_perf_parsed *out)
{
	const struct perf_event_header header = op_perf_ring_header(ring, at);
	struct ring_cursor c = { .ring = ring, .at = at + sizeof(header) + sizeof(uint64_t) };
	struct op_sample_record *sample = &out->record.sample;
	uint64_t fields = stream->attr.sample_type;
	unsigned int mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;

	out->record.type = stream->type;
	*sample = (struct op_sample_record){
		.event = stream->event,
		.weight = stream->weight,
		.ip = take(&c),
		.in_kernel = mode != PERF_RECORD_MISC_USER,
		.in_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL ||
			    mode == PERF_RECORD_MISC_GUEST_USER,
	};
	take_task_and_time(&c, &out->record);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = take(&c);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		take_chain(&c, plan->chain_max, stream, out);
	if (fields & PERF_SAMPLE_RAW)
		sample->probe = take_probe_point(&c, stream->point_offset);
	if (fields & PERF_SAMPLE_REGS_USER)
		take_regs(&c, &sample->regs);
	if (fields & PERF_SAMPLE_STACK_USER)
		take_stack(&c, &sample->stack);
	if (fields & PERF_SAMPLE_REGS_INTR)
		take_kernel_link(&c, out);
	if (fields & PERF_SAMPLE_CGROUP)
		sample->cgroup = take_cgroup(&c, fields);
}

void op_perf_read_task(struct op_reader *r, struct op_record *record)
{
	record->tgid = op_read_u32(r);
	record->tid = op_read_u32(r);
}

static void read_map(struct op_reader *r, struct op_record *record)
{
	struct op_map_desc *map = &record->map;

	op_perf_read_task(r, record);
	record->type = OP_RECORD_MAP;
	map->tgid = record->tgid;
	map->tid = record->tid;
	map->time = record->time;
	map->start = op_read_u64(r);
	map->size = op_read_u64(r);
	map->offset = op_read_u64(r);
	map->major = op_read_u32(r);
	map->minor = op_read_u32(r);
	map->inode = op_read_u64(r);
	map->generation = op_read_u64(r);
	op_read_u64(r); /* protection and flags */
	map->path = op_read_string(r);
}

void op_perf_read_fork_or_exit(struct op_reader *r, enum op_record_type type,
			       struct op_record *record)
{
	record->type = type;
	record->tgid = op_read_u32(r);
	record->parent.tgid = op_read_u32(r);
	record->tid = op_read_u32(r);
	record->parent.tid = op_read_u32(r);
}

void op_perf_read_kernel_code(struct op_reader *r, struct op_record *record)
{
	record->type = OP_RECORD_KERNEL_CODE;
	record->code.start = op_read_u64(r);
	record->code.size = op_read_u32(r);
	op_read_bytes(r, 2); /* BPF or not */
	record->code.gone = op_read_u16(r) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	record->code.name = op_read_string(r);
	record->code.is_module = false;
	record->code.time = record->time;
}

static void set_switch(struct op_record *record, uint16_t misc)
{
	record->type =
		misc & PERF_RECORD_MISC_SWITCH_OUT ? OP_RECORD_SWITCH_OUT : OP_RECORD_SWITCH_IN;
	record->sample = (struct op_sample_record){
		.in_kernel = true,
		.runnable = misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
	};
}

bool op_perf_parse_note(const struct op_perf_ring *ring, uint64_t at, struct op_perf_parsed *out)
{
	const struct perf_event_header header = op_perf_ring_header(ring, at);
	struct op_record *record = &out->record;

	if (header.size < sizeof(header) + TRAILER_BYTES)
		return false;

	size_t size = op_min(header.size - sizeof(header) - TRAILER_BYTES, sizeof(out->note));
	struct ring_cursor trailer = { .ring = ring, .at = at + header.size - TRAILER_BYTES };
	struct op_reader r = op_reader_of(out->note, size);

	take_task_and_time(&trailer, record);
	op_perf_ring_copy(ring, at + sizeof(header), out->note, size);
	switch (header.type) {
	case PERF_RECORD_MMAP2:
		read_map(&r, record);
		break;
	case PERF_RECORD_COMM:
		op_perf_read_task(&r, record);
		record->type = header.misc & PERF_RECORD_MISC_COMM_EXEC ? OP_RECORD_EXEC :
									  OP_RECORD_RENAME;
		record->comm = op_read_string(&r);
		break;
	case PERF_RECORD_FORK:
		op_perf_read_fork_or_exit(&r, OP_RECORD_FORK, record);
		break;
	case PERF_RECORD_EXIT:
		op_perf_read_fork_or_exit(&r, OP_RECORD_EXIT, record);
		break;
	case PERF_RECORD_KSYMBOL:
		op_perf_read_kernel_code(&r, record);
		/*
		 * The kernel adds the trailer's size to this record's once for each event that gets
		 * it, so stale bytes may follow the trailer. A time from those could stop the lane.
		 */
		trailer.at = at + sizeof(header) + (r.off + 7) / 8 * 8;
		take_task_and_time(&trailer, record);
		record->code.time = record->time;
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		set_switch(record, header.misc);
		break;
	case PERF_RECORD_LOST:
		op_read_u64(&r); /* the event that came after the loss */
		op_record_set_lost(record, OP_STAT_LOST_OVERFLOW, op_read_u64(&r));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		op_record_set_lost(record, OP_STAT_LOST_OTHER, op_read_u64(&r));
		break;
	case PERF_RECORD_THROTTLE:
		op_record_set_lost(record, OP_STAT_THROTTLED, 1);
		break;
	default:
		return false;
	}
	return !r.failed;
}

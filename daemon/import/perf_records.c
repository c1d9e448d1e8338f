// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_records.h"

#include "daemon/source/perf/parse.h"

/* These are newer than the oldest kernel headers that we build with. */
#define FORMAT_LOST (1 << 4)
#define BRANCH_HW_INDEX (1 << 17)
#define BRANCH_COUNTERS (1 << 19)
#define LOST_BY_FILTER (1 << 15)

static void skip_words(struct op_reader *r, uint64_t n, size_t each)
{
	op_read_bytes(r, op_min(n, (uint64_t)UINT16_MAX) * each * sizeof(uint64_t));
}

static void skip_counts(struct op_reader *r, uint64_t format)
{
	uint64_t n = format & PERF_FORMAT_GROUP ? op_read_u64(r) : 1;

	skip_words(r, !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED), 1);
	skip_words(r, !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING), 1);
	skip_words(r, n, 1U + !!(format & PERF_FORMAT_ID) + !!(format & FORMAT_LOST));
}

static void skip_branches(struct op_reader *r, uint64_t type)
{
	uint64_t n = op_read_u64(r);

	skip_words(r, !!(type & BRANCH_HW_INDEX), 1);
	skip_words(r, n, type & BRANCH_COUNTERS ? 4 : 3);
}

static void read_chain(struct op_reader *r, const struct perf_event_attr *attr,
		       struct op_imported_record *out)
{
	struct op_sample_record *sample = &out->record.sample;
	uint64_t context = sample->in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

	for (uint64_t n = op_read_u64(r); n && !r->failed; n--) {
		uint64_t address = op_read_u64(r);

		if (address >= PERF_CONTEXT_MAX)
			context = address;
		else if (context == PERF_CONTEXT_KERNEL && !out->n_user)
			out->chain[sample->n_kernel++] = address;
		else if (context == PERF_CONTEXT_USER)
			out->chain[sample->n_kernel + out->n_user++] = address;
	}
	sample->kernel_chain = out->chain;
	sample->kernel_cut =
		sample->n_kernel >= (uint32_t)(attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
	out->user_chain = out->chain + sample->n_kernel;
}

bool op_perf_attr_has_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_REGS_USER &&
	       attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       (attr->sample_regs_user & OP_PERF_REGS_MASK) == OP_PERF_REGS_MASK;
}

static void read_regs(struct op_reader *r, const struct perf_event_attr *attr, struct op_regs *regs)
{
	static const uint8_t order[OP_REG_COUNT] = OP_PERF_REGS_ORDER;
	uint64_t abi = op_read_u64(r);
	size_t n = 0;

	for (uint64_t mask = abi ? attr->sample_regs_user : 0; mask; mask &= mask - 1) {
		uint64_t value = op_read_u64(r);

		if (mask & -mask & OP_PERF_REGS_MASK)
			regs->r[order[n++]] = value;
	}
	if (abi && op_perf_attr_has_stacks(attr))
		regs->word_size = abi & PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
}

static void read_stack(struct op_reader *r, struct op_stack_copy *stack)
{
	uint64_t slot = op_read_u64(r);

	stack->data[0] = stack->data[1] = op_read_bytes(r, slot);

	uint64_t used = slot ? op_read_u64(r) : 0;

	stack->size[0] = r->failed ? 0 : (uint32_t)op_min(used, slot);
}

static void read_sample(struct op_perf_file_record *from, struct op_imported_record *out)
{
	const struct perf_event_attr *attr = &from->event->attr;
	unsigned int mode = from->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct op_sample_record *sample = &out->record.sample;
	uint64_t fields = attr->sample_type;
	struct op_reader *r = &from->body;

	out->record.type = OP_RECORD_SAMPLE;
	*sample = (struct op_sample_record){
		.weight = attr->freq ? 1 : attr->sample_period,
		.in_kernel = mode != PERF_RECORD_MISC_USER,
		.in_guest = mode == PERF_RECORD_MISC_GUEST_KERNEL ||
			    mode == PERF_RECORD_MISC_GUEST_USER,
	};
	skip_words(r, !!(fields & PERF_SAMPLE_IDENTIFIER), 1);
	sample->ip = fields & PERF_SAMPLE_IP ? op_read_u64(r) : 0;
	if (fields & PERF_SAMPLE_TID)
		op_perf_read_task(r, &out->record);
	skip_words(r,
		   (uint64_t)__builtin_popcountll(fields & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
							    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
							    PERF_SAMPLE_CPU)),
		   1);
	if (fields & PERF_SAMPLE_PERIOD)
		sample->weight = op_read_u64(r);
	if (fields & PERF_SAMPLE_READ)
		skip_counts(r, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		read_chain(r, attr, out);
	if (fields & PERF_SAMPLE_RAW)
		op_read_bytes(r, op_read_u32(r));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(r, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER)
		read_regs(r, attr, &sample->regs);
	if (fields & PERF_SAMPLE_STACK_USER)
		read_stack(r, &sample->stack);
}

/* Returns false for a mapping of data, or one of a guest. */
static bool read_map(struct op_perf_file_record *from, struct op_imported_record *out)
{
	unsigned int mode = from->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct op_map_desc *map = &out->record.map;
	struct op_reader *r = &from->body;

	out->record.type = OP_RECORD_MAP;
	op_perf_read_task(r, &out->record);
	*map = (struct op_map_desc){ .start = op_read_u64(r) };
	map->size = op_read_u64(r);
	map->offset = op_read_u64(r);
	if (from->type == PERF_RECORD_MMAP2 && from->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = (uint8_t)op_read_u32(r);
		const void *bytes = op_read_bytes(r, OP_PERF_BUILD_ID_MAX);

		out->build_id.size = bytes ? op_min(size, (uint8_t)OP_PERF_BUILD_ID_MAX) : 0;
		if (bytes)
			memcpy(out->build_id.bytes, bytes, out->build_id.size);
	} else if (from->type == PERF_RECORD_MMAP2) {
		map->major = op_read_u32(r);
		map->minor = op_read_u32(r);
		map->inode = op_read_u64(r);
		map->generation = op_read_u64(r);
	}
	skip_words(r, from->type == PERF_RECORD_MMAP2, 1); /* the protection and the flags */
	map->path = op_read_string(r);
	out->is_kernel = mode == PERF_RECORD_MISC_KERNEL;
	return !(from->misc & PERF_RECORD_MISC_MMAP_DATA) &&
	       (out->is_kernel || mode == PERF_RECORD_MISC_USER);
}

static bool read_note(struct op_perf_file_record *from, struct op_imported_record *out)
{
	struct op_record *record = &out->record;
	struct op_reader *r = &from->body;

	switch (from->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_map(from, out);
	case PERF_RECORD_COMM:
		op_perf_read_task(r, record);
		record->type =
			from->misc & PERF_RECORD_MISC_COMM_EXEC ? OP_RECORD_EXEC : OP_RECORD_RENAME;
		record->comm = op_read_string(r);
		return true;
	case PERF_RECORD_FORK:
		op_perf_read_fork_or_exit(r, OP_RECORD_FORK, record);
		out->is_made_up = from->misc & PERF_RECORD_MISC_FORK_EXEC;
		return true;
	case PERF_RECORD_KSYMBOL:
		op_perf_read_kernel_code(r, record);
		return true;
	case PERF_RECORD_LOST:
		op_read_u64(r); /* the event that came after the loss */
		op_record_set_lost(record, OP_STAT_LOST_OVERFLOW, op_read_u64(r));
		return true;
	case PERF_RECORD_LOST_SAMPLES:
		op_record_set_lost(record, OP_STAT_LOST_OTHER, op_read_u64(r));
		return !(from->misc & LOST_BY_FILTER);
	case PERF_RECORD_THROTTLE:
		op_record_set_lost(record, OP_STAT_THROTTLED, 1);
		return true;
	default:
		return false;
	}
}

enum op_import_parse op_perf_file_parse(struct op_perf_file_record from,
					struct op_imported_record *out)
{
	bool is_useful = true;

	memset(out, 0, offsetof(struct op_imported_record, chain));
	out->record.tgid = out->record.tid = OP_NONE;
	if (from.type == PERF_RECORD_SAMPLE)
		read_sample(&from, out);
	else
		is_useful = read_note(&from, out);
	return from.body.failed ? OP_PARSED_DAMAGED : is_useful ? OP_PARSED : OP_PARSED_USELESS;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/module/parse.h"

#include "libop/base/reader.h"

_Static_assert(OP_ENTRY_N_REGS == OP_REG_COUNT, "the driver's registers are the unwinder's");

/* Turns @record into a count of one lost. Returns true, as the parsers do for any record. */
static bool set_lost(struct op_record *record, enum op_stat stat)
{
	op_record_set_lost(record, stat, 1);
	return true;
}

static bool read_regs_and_stacks(struct op_reader *r, const struct op_entry *entry,
				 struct op_sample_record *sample)
{
	bool has_regs = entry->flags & OP_ENTRY_REGS;
	const void *regs = op_read_bytes(r, has_regs ? sizeof(sample->regs.r) : 0);
	const uint64_t *chain = op_read_bytes(r, entry->n_kernel * sizeof(uint64_t));
	const uint64_t *fp_chain = op_read_bytes(r, entry->n_links * sizeof(uint64_t));
	const uint64_t *page_map = op_read_bytes(r, entry->n_page_map * sizeof(uint64_t));
	const uint8_t *stack = op_read_bytes(r, entry->stack_size);

	if (r->failed)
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
	sample->stack.data[0] = stack;
	sample->stack.size[0] = entry->stack_size;
	sample->stack.fp_chain = fp_chain;
	sample->stack.n_fp_chain = entry->n_links;
	if (!(entry->flags & OP_ENTRY_ABSENT))
		return true;
	sample->stack.absent = page_map;
	return sample->regs.r[OP_REG_SP] % OP_STACK_PAGE + entry->stack_size <=
	       (uint64_t)entry->n_page_map * 64 * OP_STACK_PAGE;
}

bool op_module_parse_entry(const void *data, size_t size, const struct op_module_events *events,
			   struct op_record *record, size_t *used)
{
	struct op_reader r = op_reader_of(data, size);
	const struct op_entry *entry = op_read_bytes(&r, sizeof(*entry));
	struct op_sample_record *sample = &record->sample;

	*used = size;
	if (!entry || !entry->size || entry->size % OP_SLOT_SIZE || entry->size > size)
		return set_lost(record, OP_STAT_LOST_OTHER);
	r.size = *used = entry->size;
	switch (entry->type) {
	case OP_ENTRY_SAMPLE:
		if (entry->counter >= OP_N_COUNTERS)
			return set_lost(record, OP_STAT_LOST_OTHER);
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
	sample->probe = entry->probe;
	sample->in_kernel = entry->flags & OP_ENTRY_KERNEL;
	sample->kernel_cut = entry->flags & OP_ENTRY_KERNEL_CUT;
	sample->no_user_stack = entry->flags & OP_ENTRY_USER_UNKNOWN;
	sample->runnable = entry->flags & OP_ENTRY_RUNNABLE;
	return read_regs_and_stacks(&r, entry, sample) || set_lost(record, OP_STAT_LOST_OTHER);
}

/* Builds the path backwards from the end of @name, whose size also bounds a cycle of parents. */
static const char *path_of(const struct op_hash_map *map, uint32_t hash,
			   struct op_module_name *name)
{
	char *start = name->text + sizeof(name->text) - 1;

	*start = '\0';
	while (hash != OP_HASH_ROOT && hash != OP_HASH_NONE) {
		if (hash >= OP_HASH_SLOTS)
			return NULL;

		struct op_hash_slot slot = map->slots[hash];
		struct op_reader pool = op_reader_of(map->pool, sizeof(map->pool));

		op_reader_seek(&pool, slot.name);

		const char *part = op_read_string(&pool);
		size_t size = strlen(part);

		if (pool.failed || size >= (size_t)(start - name->text))
			return NULL;
		start = memcpy(start - size, part, size);
		hash = slot.parent;
		if (hash != OP_HASH_NONE)
			*--start = '/';
	}
	return start;
}

static bool read_map(const struct op_note *note, const char *path, struct op_record *record)
{
	record->type = OP_RECORD_MAP;
	record->map = (struct op_map_desc){
		.tgid = note->tgid,
		.tid = note->pid,
		.start = note->addr,
		.size = note->len,
		.offset = note->file.offset,
		.major = note->file.major,
		.minor = note->file.minor,
		.inode = note->file.inode,
		.generation = note->file.generation,
		.path = path,
	};
	return path || set_lost(record, OP_STAT_NOTES_LOST);
}

static bool read_code(const struct op_note *note, const char *name, struct op_record *record)
{
	record->type = OP_RECORD_KERNEL_CODE;
	record->code = (struct op_kernel_code){
		.start = note->addr,
		.size = note->len,
		.name = name,
		.is_module = note->type == OP_NOTE_MODULE,
		.gone = note->flags & OP_NOTE_GONE,
	};
	return name || set_lost(record, OP_STAT_NOTES_LOST);
}

bool op_module_parse_note(const struct op_note *note, const struct op_hash_map *map,
			  struct op_module_name *name, struct op_record *record)
{
	record->time = note->time;
	record->tgid = note->tgid;
	record->tid = note->pid;
	switch (note->type) {
	case OP_NOTE_FORK:
		record->type = OP_RECORD_FORK;
		record->parent.tgid = note->tgid;
		record->parent.tid = note->pid;
		record->tid = (uint32_t)note->addr;
		record->tgid = (uint32_t)note->len;
		return true;
	case OP_NOTE_EXEC:
	case OP_NOTE_RENAME:
		record->type = note->type == OP_NOTE_EXEC ? OP_RECORD_EXEC : OP_RECORD_RENAME;
		record->comm = memcpy(name->text, note->comm, sizeof(note->comm));
		name->text[sizeof(note->comm) - 1] = '\0';
		return true;
	case OP_NOTE_EXIT:
		record->type = OP_RECORD_EXIT;
		return true;
	case OP_NOTE_MAP:
		return read_map(note, path_of(map, note->hash, name), record);
	case OP_NOTE_MODULE:
	case OP_NOTE_KERNEL_CODE:
		return read_code(note, path_of(map, note->hash, name), record);
	default:
		return false;
	}
}

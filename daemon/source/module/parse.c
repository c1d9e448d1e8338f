// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/module/parse.h"

#include "libop/base/reader.h"

/* Turns @record into a count of one lost note. Returns true, as the parser does for any record. */
static bool set_lost(struct op_record *record)
{
	op_record_set_lost(record, OP_STAT_NOTES_LOST, 1);
	return true;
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
	return path || set_lost(record);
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
	return name || set_lost(record);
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

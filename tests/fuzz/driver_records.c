// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes the parsers of the driver's entries and notes. The first byte chooses which. */
#include <assert.h>

#include "daemon/source/module/parse.h"
#include "libop/base/reader.h"

enum {
	SLOTS = 16
};

static volatile uint64_t sink;

/* Reads the last element of each array, so that the sanitizer checks its bounds. */
static void use_sample(const struct op_sample_record *sample)
{
	uint32_t size = sample->stack.size[0];

	if (sample->n_kernel)
		sink = sample->kernel_chain[sample->n_kernel - 1];
	if (sample->n_words)
		sink = sample->words[sample->n_words - 1];
	assert(sample->n_words <= OP_RECIPE_WORDS_MAX);
	if (size)
		sink = sample->stack.data[0][size - 1];
	if (size && sample->stack.absent)
		sink = sample->stack.absent[(sample->regs.r[OP_REG_SP] % OP_STACK_PAGE + size - 1) /
					    OP_STACK_PAGE / 64];
}

static void parse_entries(const uint8_t *data, size_t size)
{
	static const struct op_entry_events events;
	op_auto_free uint8_t *aligned = malloc(size ?: 1);
	struct op_record record;

	memcpy(aligned, data, size);
	for (size_t at = 0, used; at < size; at += used) {
		if (op_entry_parse(aligned + at, size - at, &events, &record, &used) &&
		    record.type != OP_RECORD_LOST)
			use_sample(&record.sample);
		assert(used && used <= size - at);
	}
}

/* The input is a note, the first slots of the hash map, and bytes for both ends of its pool. */
static void parse_note(const uint8_t *data, size_t size)
{
	static struct op_hash_map map;
	struct op_reader r = op_reader_of(data, size);
	const void *raw = op_read_bytes(&r, sizeof(struct op_note));
	const void *slots = op_read_bytes(&r, SLOTS * sizeof(*map.slots));
	size_t left = op_min(op_reader_left(&r), sizeof(map.pool) / 2);
	struct op_module_name name;
	struct op_record record;
	struct op_note note;

	if (!raw || !slots)
		return;
	memcpy(&note, raw, sizeof(note));
	memcpy(map.slots, slots, SLOTS * sizeof(*map.slots));
	memcpy(map.pool, data + r.off, left);
	memcpy(map.pool + sizeof(map.pool) - left, data + r.off, left);
	if (op_module_parse_note(&note, &map, &name, &record)) {
		if (record.type == OP_RECORD_MAP)
			assert(strlen(record.map.path) <= PATH_MAX);
		else if (record.type == OP_RECORD_KERNEL_CODE)
			assert(strlen(record.code.name) <= PATH_MAX);
		else if (record.type == OP_RECORD_EXEC || record.type == OP_RECORD_RENAME)
			assert(strlen(record.comm) < sizeof(note.comm));
	}
	memset(map.pool, 0, left);
	memset(map.pool + sizeof(map.pool) - left, 0, left);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size)
		(data[0] & 1 ? parse_note : parse_entries)(data + 1, size - 1);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* CPython's reader on any memory, and its decoders of lines on any table. */
#include "libop/runtime/python/lines.h"
#include "libop/runtime/python/object.h"
#include "libop/runtime/python/tables.h"
#include "libop/runtime/readers.h"
#include "tests/fuzz/runtime_input.h"

static void decode_lines(uint32_t minor, const uint8_t *data, size_t size)
{
	size_t n = op_python_lines(minor, op_reader_of(data, size), 1, NULL);
	op_auto_free struct op_python_line *rows = malloc(n * sizeof(*rows) + 1);

	if (!rows || n > size + 1 || op_python_lines(minor, op_reader_of(data, size), 1, rows) != n)
		abort();
	for (size_t i = 1; i < n; i++)
		if (rows[i].end <= rows[i - 1].end)
			abort();
}

/* All types are at one address, so that many words can pass for an object. */
static void know_types(struct op_runtime *runtime)
{
	*(struct op_python_state *)runtime->state =
		(struct op_python_state){ .types = { 0x1000, 0x1000, 0x1000 } };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct op_python_table *table =
		&op_python_tables[size ? data[size - 1] % OP_ARRAY_SIZE(op_python_tables) : 0];
	struct op_python_layout layout = { .minor = table->minor,
					   .at = table->offsets,
					   .runtime = 0x1000,
					   .loop = { .hot = { .size = UINT64_MAX } } };
	uint32_t offsets[sizeof(layout.at) / sizeof(uint32_t)];

	/* A process may publish any offsets, so their places serve as well. */
	memcpy(offsets, &layout.at, sizeof(offsets));
	for (size_t i = 0; i < OP_ARRAY_SIZE(offsets); i++)
		offsets[i] &= ~OP_PUBLISHED;
	memcpy(&layout.at, offsets, sizeof(offsets));
	decode_lines(table->minor, data, size);
	fuzz_reader(&op_python_reader, &layout, know_types, data, size);
	return 0;
}

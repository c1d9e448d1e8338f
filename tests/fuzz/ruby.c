// SPDX-License-Identifier: GPL-2.0-or-later
/* Ruby's reader on any memory, and the search for a thread-local variable in any code. */
#include "libop/runtime/readers.h"
#include "libop/runtime/ruby/lines.h"
#include "libop/runtime/ruby/objects.h"
#include "tests/fuzz/runtime_input.h"

/* A frame leads to these only through many valid objects, so they get addresses of their own. */
static void place_and_read(struct op_runtime *runtime, const struct op_runtime_sample *sample)
{
	struct op_ruby_state *state = runtime->state;
	struct op_ruby_text text;
	uint32_t lines[600];

	state->ids = state->ids ?: 0x1018;
	op_ruby_reader.place(runtime, sample);
	op_ruby_read_lines(runtime, 0x1000, lines, OP_ARRAY_SIZE(lines));
	if (op_ruby_qualifier(runtime, 0x1020, &text) && !memchr(text.bytes, 0, sizeof(text.bytes)))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_ruby_layout layout = {
		.version = op_ruby_versions,
		.context.offset = 0x1000,
		.vm_exec.hot.size = 0x400,
		.vm_exec_core.hot = { .offset = 0x400, .size = 0x400 },
		.symbol_data = { .addresses = { 0x1008 }, .n = 1 },
		.vm = 0x1010,
	};
	struct op_runtime_reader reader = op_ruby_reader;
	struct op_thread_local variable;

	reader.place = place_and_read;
	for (int i = size ? data[size - 1] % 8 : 0; i && layout.version[1].name; i--)
		layout.version++;
	op_thread_local_in(data, op_min(size, (size_t)128), 0, &variable);
	fuzz_reader(&reader, &layout, NULL, data, size);
	return 0;
}

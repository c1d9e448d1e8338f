// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Perf maps and jitdump files, each read in two steps as if it were growing, with so little memory
 * that pages are evicted. A forked child then looks up what the file lists.
 */
#include "libop/base/cleanup.h"
#include "libop/elf/elf.h"
#include "libop/jit/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct op_jit_names *names, uint64_t address, uint64_t time)
{
	op_auto_buffer struct op_buffer name = { 0 };
	const struct op_jit_function *found = op_jit_code_find(
		&names->code, address, op_jit_names_generation(names, address, time));

	if (found && address - found->start >= found->size)
		abort();
	if (found)
		op_jit_file_name(op_jit_names_file(names, found), found, &name);
}

static void look_up_all(struct op_jit_names *names)
{
	op_cleanup(op_jit_names_drop) struct op_jit_names child;
	uint64_t addresses[16];
	size_t n = 0;

	op_jit_names_init(&child, 0);
	op_jit_names_inherit(&child, names, OP_NS_PER_S);
	op_map_each(slot, &names->code.pages)
		if (n < OP_ARRAY_SIZE(addresses))
			addresses[n++] = slot->key << OP_JIT_PAGE_SHIFT;
	for (size_t i = 0; i < n; i++) {
		for (uint64_t offset = 0; offset < 4096; offset += 200) {
			look_up(names, addresses[i] + offset, 3 * OP_NS_PER_S);
			look_up(&child, addresses[i] + 4096 + offset, 3 * OP_NS_PER_S);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int dump = 0; dump < 3; dump++) {
		op_cleanup(op_jit_names_drop) struct op_jit_names names;
		struct op_jit_file *file = dump ? &names.dump : &names.map;

		op_jit_names_init(&names, 0);
		file->fd = op_memory_file(data, size);
		file->for_unwinding = dump == 2;
		for (uint64_t half = 1; half <= 2; half++) {
			const struct op_jit_reading reading = {
				.size = size * half / 2,
				.written = half * OP_NS_PER_S,
				.now = (half + 1) * OP_NS_PER_S,
				.bytes_max = 4096,
				.work_max = half * OP_NS_PER_MS,
			};

			if (op_failed((dump ? op_read_jitdump : op_read_perf_map)(file, &reading,
										  &names.code)))
				break;
			if (!file->for_unwinding)
				look_up_all(&names);
		}
	}
	return 0;
}

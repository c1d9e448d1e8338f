// SPDX-License-Identifier: GPL-2.0-or-later
/* Perf maps and jitdump files, each read in two steps as if it were growing. */
#include "libop/base/cleanup.h"
#include "libop/elf/elf.h"
#include "libop/jit/files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(const struct op_jit_file *file, const struct op_jit_code *code)
{
	op_auto_buffer struct op_buffer name = { 0 };

	op_vec_each(function, &code->functions) {
		uint16_t generation =
			op_jit_code_generation(code, function->start, function->since);
		const struct op_jit_function *found =
			op_jit_code_find(code, function->start, generation);

		if (found && function->start - found->start >= found->size)
			abort();
		op_jit_file_name(file, function, &name);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_close int fd = op_memory_file(data, size);

	for (int dump = 0; dump < 3; dump++) {
		op_cleanup(op_jit_code_deinit) struct op_jit_code code = { 0 };
		struct op_jit_file file = { .fd = fd, .for_unwinding = dump == 2 };

		for (uint64_t half = 1; half <= 2; half++) {
			const struct op_jit_reading reading = {
				.size = size * half / 2,
				.written = half * OP_NS_PER_S,
				.now = (half + 1) * OP_NS_PER_S,
				.bytes_max = 1 << 20,
				.records_max = 1000,
			};

			if (op_failed((dump ? op_read_jitdump : op_read_perf_map)(&file, &reading,
										  &code)))
				break;
			look_up(&file, &code);
		}
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* PHP's reader on any memory. The last byte chooses the build. */
#include "libop/runtime/php/php.h"
#include "libop/runtime/readers.h"
#include "tests/fuzz/runtime_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uint8_t choice = size ? data[size - 1] : 0;
	struct op_php_layout layout = {
		.version = op_php_versions,
		.is_thread_safe = choice & 0x80,
		.globals = 0x1000,
		.storage.module_slot = 0x1008,
		.execute_ex = { .hot.size = 0x800, .computed_jump = 0x400 },
		.callers = { { .hot = { .vaddr = 0x800, .size = 0x800 } } },
		.frame_rule = { .kind = OP_RULE_PLAIN, .base = OP_REG_SP, .offset = 16 },
	};

	for (int i = choice % 8; i && layout.version[1].name; i--)
		layout.version++;
	fuzz_reader(&op_php_reader, &layout, NULL, data, size);
	return 0;
}

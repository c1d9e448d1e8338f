// SPDX-License-Identifier: GPL-2.0-or-later
/* The look-up of exported symbols, and what each runtime's reader takes from its file. */
#include "libop/runtime/readers.h"
#include "tests/fuzz/elf_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_exports exports;
	struct op_elf elf;

	if (open_input(&elf, data, size) && elf.word_size == sizeof(uint64_t)) {
		op_exports_init(&exports, &elf, "input");
		for (const struct op_runtime_reader *const *r = op_runtime_readers; *r; r++) {
			op_auto_free void *layout = calloc(1, (*r)->layout_size);

			if (layout && op_runtime_is_in(*r, &exports))
				op_ignore_error((*r)->open(&exports, layout));
		}
		op_exports_deinit(&exports);
	}
	op_elf_close(&elf);
	return 0;
}

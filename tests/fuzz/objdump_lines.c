// SPDX-License-Identifier: GPL-2.0-or-later
/* What objdump prints for another machine's code. Each part of a line must be a string within it. */
#include "libop/disasm/objdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_objdump_output output = { 0 };
	struct op_objdump_line line;

	op_put_bytes(&output.text, data, size);
	for (uint64_t address = 0; op_objdump_take(&output, address, &line); address += line.size)
		if (strlen(line.text) + strlen(line.rest ?: "") > size || strchr(line.text, '\n'))
			abort();
	op_buffer_deinit(&output.text);
	return 0;
}

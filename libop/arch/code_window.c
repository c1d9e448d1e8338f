// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/code_window.h"

#include <string.h>

const uint8_t *op_code_window_at(struct op_code_window *code, uint64_t offset)
{
	if (offset - code->start >= code->size) {
		size_t missing = offset < OP_CODE_BEHIND ? OP_CODE_BEHIND - offset : 0;
		size_t size =
			op_read_ahead(offset - OP_CODE_BEHIND, OP_CODE_BEHIND + 1 + OP_CODE_AHEAD,
				      sizeof(code->bytes));
		size_t end = missing + code->file.read(code->file.data,
						       offset + missing - OP_CODE_BEHIND,
						       code->bytes + missing, size - missing);

		memset(code->bytes, 0, missing);
		memset(code->bytes + end, 0, size - end);
		end = op_min(end, size - OP_CODE_AHEAD);
		code->start = offset;
		code->size = end > OP_CODE_BEHIND ? end - OP_CODE_BEHIND : 0;
		if (!code->size)
			return NULL;
	}
	return code->bytes + OP_CODE_BEHIND + (offset - code->start);
}

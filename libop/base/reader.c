// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/reader.h"

#include <string.h>

struct op_reader op_read_part(struct op_reader *r, uint64_t size)
{
	const uint8_t *data = op_read_bytes(r, size);

	return (struct op_reader){ .data = data,
				   .size = data ? size : 0,
				   .big_endian = r->big_endian,
				   .failed = r->failed };
}

const char *op_read_string(struct op_reader *r)
{
	size_t left = op_reader_left(r);
	size_t length = left ? strnlen((const char *)r->data + r->off, left) : 0;
	const char *text = op_read_bytes(r, length + 1);

	return text ? text : "";
}

void op_reader_seek(struct op_reader *r, uint64_t off)
{
	if (r->failed || off > r->size)
		op_reader_fail(r);
	else
		r->off = off;
}

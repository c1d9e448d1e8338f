// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/python/lines.h"

/* The forms of an entry from 3.11 on. Lower ones keep the line. */
enum {
	ONE_LINE = 10, /* and the next two, which add 1 and 2 */
	NO_COLUMNS = 13,
	LONG_FORM = 14,
	NO_LINE = 15,
	STARTS_ENTRY = 0x80,
};

struct line_rows {
	struct op_python_line *v, last;
	size_t n;
};

static void add_row(struct line_rows *rows, uint32_t size, uint32_t line)
{
	if (!size)
		return;
	rows->n += !rows->n || line != rows->last.line;
	rows->last = (struct op_python_line){ .end = rows->last.end + size, .line = line };
	if (rows->v)
		rows->v[rows->n - 1] = rows->last;
}

/* Each pair gives the bytes that stay on the present line, and then the change of line. */
static void decode_3_9(struct op_reader *r, uint32_t line, struct line_rows *rows)
{
	while (r->size - r->off >= 2) {
		add_row(rows, op_read_u8(r), line);
		line += (uint32_t)(int8_t)op_read_u8(r);
	}
	add_row(rows, UINT32_MAX - rows->last.end, line);
}

/* Each pair gives some bytes, and the change that leads to their line. */
static void decode_3_10(struct op_reader *r, uint32_t line, struct line_rows *rows)
{
	while (r->size - r->off >= 2) {
		uint8_t size = op_read_u8(r);
		int8_t change = (int8_t)op_read_u8(r);

		line += change == INT8_MIN ? 0 : (uint32_t)change;
		add_row(rows, size, change == INT8_MIN ? 0 : line);
	}
}

/* It has six bits in a byte, and its sign in the lowest one. */
static uint32_t read_change(struct op_reader *r)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned int shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = op_read_u8(r);
		value |= (byte & 0x3fU) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void decode_3_11(struct op_reader *r, uint32_t line, struct line_rows *rows)
{
	while (!r->failed && r->off < r->size) {
		uint8_t byte = op_read_u8(r), form = byte >> 3 & 0xf;

		if (!(byte & STARTS_ENTRY))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += read_change(r);
		else if (form >= ONE_LINE && form < NO_COLUMNS)
			line += form - ONE_LINE;
		add_row(rows, 2 * ((byte & 7U) + 1), form == NO_LINE ? 0 : line);
	}
}

size_t op_python_lines(uint32_t minor, struct op_reader table, uint32_t first_line,
		       struct op_python_line *rows)
{
	struct line_rows all = { .v = rows };

	(minor == 9  ? decode_3_9 :
	 minor == 10 ? decode_3_10 :
		       decode_3_11)(&table, first_line, &all);
	return all.n;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/sql.h"

#include <inttypes.h>
#include <time.h>

#include "libop/base/search.h"

/* Any byte that could mean something is written in hex, which is read alike in strings and names. */
void op_put_quoted(struct op_buffer *sql, const char *text, char quote)
{
	op_put_bytes(sql, &quote, 1);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (*c < ' ' || *c > '~' || strchr("\\'`\"", *c))
			op_put_format(sql, "\\x%02X", *c);
		else
			op_put_bytes(sql, c, 1);
	}
	op_put_bytes(sql, &quote, 1);
}

void op_put_numbers(struct op_buffer *sql, const uint64_t *numbers, size_t n)
{
	for (size_t i = 0; i < n; i++)
		op_put_format(sql, "%s%" PRIu64, i ? "," : "", numbers[i]);
}

void op_put_mapping(struct op_buffer *sql, const char *column, const op_number_vec *from,
		    const op_number_vec *to, uint64_t otherwise)
{
	op_put_format(sql, "transform(%s, [", column);
	op_put_numbers(sql, from->v, from->n);
	op_put_text(sql, "], [");
	op_put_numbers(sql, to->v, to->n);
	op_put_format(sql, "], %" PRIu64 ")", otherwise);
}

void op_put_day(struct op_buffer *sql, uint64_t day)
{
	time_t second = (time_t)(day * 86400);
	struct tm tm = { 0 };

	gmtime_r(&second, &tm);
	op_put_format(sql, "'%04d-%02d-%02d'", tm.tm_year + 1900, tm.tm_mon + 1, tm.tm_mday);
}

OP_DEFINE_ORDER(compare_numbers, uint64_t, op_cmp(*a, *b))

void op_numbers_sort(op_number_vec *numbers)
{
	op_vec_sort(numbers, compare_numbers);
	op_vec_keep(number, numbers, number == numbers->v || number[-1] != *number);
}

void op_put_sized(struct op_buffer *row, const void *data, size_t size)
{
	op_put_varint(row, size);
	op_put_bytes(row, data, size);
}

const char *op_read_pooled(struct op_reader *r, struct op_strings *pool)
{
	struct op_reader bytes = op_read_column(r);
	const char *text =
		op_strings_add_n(pool, bytes.size ? (const char *)bytes.data : "", bytes.size);

	if (!text)
		op_reader_fail(r);
	return text ?: "";
}

struct op_reader op_read_array(struct op_reader *r, size_t size)
{
	uint64_t n = op_read_varint(r);

	return op_read_part(r, n <= op_reader_left(r) ? n * size : UINT64_MAX);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Values in ClickHouse's SQL and in its RowBinary format, whose numbers are little-endian. */
#ifndef OP_FLEET_SQL_H
#define OP_FLEET_SQL_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/base/strings.h"
#include "libop/base/vec.h"
#include "libop/store/block.h"

#define OP_DAY_NS (86400 * OP_NS_PER_S)

typedef OP_VEC(uint64_t) op_number_vec;

/* The only way for text to enter a statement. @quote is ' for a string, and ` for a name. */
void op_put_quoted(struct op_buffer *sql, const char *text, char quote);
/* Appends the numbers with commas between them. */
void op_put_numbers(struct op_buffer *sql, const uint64_t *numbers, size_t n);
/* Appends an expression that maps @column from each of @from to that of @to, and else to @otherwise. */
void op_put_mapping(struct op_buffer *sql, const char *column, const op_number_vec *from,
		    const op_number_vec *to, uint64_t otherwise);
/* Appends a day since 1970, in the form 'YYYY-MM-DD'. */
void op_put_day(struct op_buffer *sql, uint64_t day);
/* Sorts @numbers, and drops duplicates. */
void op_numbers_sort(op_number_vec *numbers);

/* Appends a String. */
void op_put_sized(struct op_buffer *row, const void *data, size_t size);

static inline void op_put_sized_text(struct op_buffer *row, const char *text)
{
	op_put_sized(row, text, strlen(text));
}

/* Reads a String into @pool. Without memory it fails the cursor, and never returns NULL. */
const char *op_read_pooled(struct op_reader *r, struct op_strings *pool);
/* Returns a cursor over an Array whose elements have @size bytes each. */
struct op_reader op_read_array(struct op_reader *r, size_t size);

#endif

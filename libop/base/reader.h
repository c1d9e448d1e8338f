/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The cursor through which untrusted bytes are read. A read past the end yields zero and sets
 * @failed, which stays set. So a parser reads a whole record, and checks once before it acts.
 */
#ifndef OP_BASE_READER_H
#define OP_BASE_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct op_reader {
	const uint8_t *data;
	size_t size, off;
	bool big_endian;
	bool failed;
};

static inline struct op_reader op_reader_of(const void *data, size_t size)
{
	return (struct op_reader){ .data = data, .size = size };
}

static inline size_t op_reader_left(const struct op_reader *r)
{
	return r->size - r->off;
}

static inline void op_reader_fail(struct op_reader *r)
{
	r->failed = true;
	r->off = r->size;
}

/* Returns the next @size bytes in place, or NULL if there are fewer. */
static inline const void *op_read_bytes(struct op_reader *r, uint64_t size)
{
	if (r->failed || op_reader_left(r) < size || !r->data) {
		if (size)
			op_reader_fail(r);
		return NULL;
	}
	r->off += size;
	return r->data + r->off - size;
}

/* Reads an unsigned integer of 1 to 8 bytes. */
static inline uint64_t op_read_uint(struct op_reader *r, size_t size)
{
	const uint8_t *bytes = op_read_bytes(r, size);
	uint64_t value = 0;

	if (!bytes)
		return 0;
	if (!r->big_endian && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
		__builtin_memcpy(&value, bytes, size);
		return value;
	}
	for (size_t i = 0; i < size; i++)
		value = value << 8 | bytes[r->big_endian ? i : size - 1 - i];
	return value;
}

#define op_read_u8(r) ((uint8_t)op_read_uint(r, 1))
#define op_read_u16(r) ((uint16_t)op_read_uint(r, 2))
#define op_read_u32(r) ((uint32_t)op_read_uint(r, 4))
#define op_read_u64(r) op_read_uint(r, 8)

/* Reads an unsigned LEB128 number. */
static inline uint64_t op_read_varint(struct op_reader *r)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64 && r->off < r->size; shift += 7) {
		uint8_t byte = r->data[r->off++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
	op_reader_fail(r);
	return 0;
}

/* Reads a varint whose lowest bit is the sign. */
static inline int64_t op_read_zigzag(struct op_reader *r)
{
	uint64_t raw = op_read_varint(r);

	return (int64_t)((raw >> 1) ^ -(raw & 1));
}

/* Returns a cursor over the next @size bytes, which @r skips. */
struct op_reader op_read_part(struct op_reader *r, uint64_t size);
/* Returns a NUL-terminated string in place, or "" on failure. */
const char *op_read_string(struct op_reader *r);
void op_reader_seek(struct op_reader *r, uint64_t off);

#endif

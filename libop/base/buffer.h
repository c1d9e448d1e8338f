/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A growable string of bytes, empty when zeroed. Running out of memory sets @failed, which stays
 * set, so a writer checks once at the end, with op_buffer_error(). A NUL always follows the bytes.
 */
#ifndef OP_BASE_BUFFER_H
#define OP_BASE_BUFFER_H

#include <stddef.h>
#include <stdint.h>

#include "libop/base/cleanup.h"
#include "libop/base/error.h"

struct op_buffer {
	char *data;
	size_t size, cap;
	bool failed;
};

#define op_auto_buffer op_auto_free

/* Appends @size bytes for the caller to fill. Returns them, or NULL on failure. */
void *op_buffer_extend(struct op_buffer *b, size_t size);
/* Keeps the first @size bytes. */
void op_buffer_cut(struct op_buffer *b, size_t size);
void op_put_bytes(struct op_buffer *b, const void *data, size_t size);
/* Appends the text without its NUL. */
void op_put_text(struct op_buffer *b, const char *text);
/* Appends the text with its NUL, as op_read_string() reads it, and returns its offset. */
uint32_t op_put_string(struct op_buffer *b, const char *text);
void op_put_format(struct op_buffer *b, const char *fmt, ...) op_printf(2, 3);
/* Appends a little-endian integer of 1 to 8 bytes. */
void op_put_uint(struct op_buffer *b, uint64_t value, size_t size);
void op_put_varint(struct op_buffer *b, uint64_t value);
void op_put_zigzag(struct op_buffer *b, int64_t value);
void op_buffer_deinit(struct op_buffer *b);

static inline const char *op_buffer_text(const struct op_buffer *b)
{
	return b->data ? b->data : "";
}

static inline op_must_check struct op_error *op_buffer_error(const struct op_buffer *b)
{
	return b->failed ? op_error_nomem() : NULL;
}

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/buffer.h"

#include <stdarg.h>
#include <string.h>

#include "libop/base/vec.h"

void *op_buffer_extend(struct op_buffer *b, size_t size)
{
	if (b->failed || size > SIZE_MAX / 4 ||
	    (b->cap - b->size <= size && !op_vec_grow(&b->data, &b->cap, b->size + size + 1, 1))) {
		b->failed = true;
		return NULL;
	}
	b->size += size;
	b->data[b->size] = '\0';
	return b->data + b->size - size;
}

void op_buffer_cut(struct op_buffer *b, size_t size)
{
	if (size < b->size) {
		b->size = size;
		b->data[size] = '\0';
	}
}

void op_put_bytes(struct op_buffer *b, const void *data, size_t size)
{
	void *to = op_buffer_extend(b, size);

	if (to && size)
		memcpy(to, data, size);
}

void op_put_text(struct op_buffer *b, const char *text)
{
	op_put_bytes(b, text, strlen(text));
}

uint32_t op_put_string(struct op_buffer *b, const char *text)
{
	size_t offset = b->size;

	op_put_bytes(b, text, strlen(text) + 1);
	return (uint32_t)offset;
}

void op_put_format(struct op_buffer *b, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	int length = vsnprintf(NULL, 0, fmt, args);
	va_end(args);

	char *to = op_buffer_extend(b, (size_t)length);

	if (!to)
		return;
	va_start(args, fmt);
	vsnprintf(to, (size_t)length + 1, fmt, args);
	va_end(args);
}

void op_put_uint(struct op_buffer *b, uint64_t value, size_t size)
{
	uint8_t *to = op_buffer_extend(b, size);

	for (size_t i = 0; to && i < size; i++, value >>= 8)
		to[i] = (uint8_t)value;
}

void op_put_varint(struct op_buffer *b, uint64_t value)
{
	size_t size = (size_t)(63 - __builtin_clzll(value | 1)) / 7 + 1;
	uint8_t *to = op_buffer_extend(b, size);

	for (size_t i = 1; to && i <= size; i++, value >>= 7)
		*to++ = (uint8_t)(value & 0x7f) | (i < size ? 0x80 : 0);
}

void op_put_zigzag(struct op_buffer *b, int64_t value)
{
	op_put_varint(b, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

void op_buffer_deinit(struct op_buffer *b)
{
	free(b->data);
	*b = (struct op_buffer){ 0 };
}

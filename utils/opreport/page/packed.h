/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Numbers as the page's data.js reads them: base64url digits of five bits, the lowest first. The
 * sixth bit of a digit says that more follow.
 */
#ifndef OP_UTILS_OPREPORT_PAGE_PACKED_H
#define OP_UTILS_OPREPORT_PAGE_PACKED_H

#include "libop/base/buffer.h"

#define OP_PACKED_MAX 13

/* Writes the digits of @number to @to, unless that is NULL, and returns how many they are. */
static inline size_t op_pack(char *to, uint64_t number)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
	size_t n = 0;

	do {
		if (to)
			to[n] = digits[(number & 31) | (number > 31 ? 32 : 0)];
		n++;
	} while (number >>= 5);
	return n;
}

static inline void op_put_packed(struct op_buffer *b, uint64_t number)
{
	char digits[OP_PACKED_MAX];

	op_put_bytes(b, digits, op_pack(digits, number));
}

/* The difference from @before to @after, with its sign in the lowest bit. */
static inline uint64_t op_packed_step(uint64_t before, uint64_t after)
{
	return after >= before ? (after - before) * 2 : (before - after) * 2 - 1;
}

#endif

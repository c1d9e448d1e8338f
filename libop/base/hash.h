/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mixing of small integers for tables in memory. Bytes and files are hashed with xxHash. */
#ifndef OP_BASE_HASH_H
#define OP_BASE_HASH_H

#include <stdint.h>

/* The upper half of the result is the better one. */
static inline uint64_t op_hash_mix(uint64_t hash, uint64_t value)
{
	return ((hash << 29 | hash >> 35) ^ value) * 0x9e3779b97f4a7c15ULL;
}

#endif

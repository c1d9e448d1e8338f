/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The context tag of a probe hit, which says how long the calls took. Sessions store the values. */
#ifndef OP_PROFILE_PROBE_TAG_H
#define OP_PROFILE_PROBE_TAG_H

#include <stdint.h>

enum {
	OP_PROBE_COUNTED = 0, /* the function is not timed */
	OP_PROBE_UNFINISHED = 1, /* no return had been seen when the call was stored */
	/* A histogram starts here, with eight buckets per power of two. */
	OP_PROBE_FIRST_BUCKET = 16,
	/*
	 * ORed into a bucket for calls that returned after they had been stored as unfinished. Such
	 * a sample gives their duration, and must not count as further calls.
	 */
	OP_PROBE_LATE = 1 << 16,
};

static inline uint32_t op_probe_bucket(uint64_t ns)
{
	uint32_t shift = 60 - (uint32_t)__builtin_clzll(ns | 8);

	return OP_PROBE_FIRST_BUCKET + shift * 8 + (uint32_t)(ns >> shift);
}

/* The shortest time in a bucket. */
static inline uint64_t op_probe_bucket_floor(uint32_t bucket)
{
	uint32_t n = bucket - OP_PROBE_FIRST_BUCKET;

	return n < 16 ? n : (uint64_t)(8 + n % 8) << ((n / 8 - 1) & 63);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the clocks. */
#ifndef OP_BASE_CLOCK_H
#define OP_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#include "libop/base/cleanup.h"

/* Nanoseconds. Records are stamped with CLOCK_MONOTONIC, stored data with CLOCK_REALTIME. */
static inline uint64_t op_clock_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * OP_NS_PER_S + (uint64_t)now.tv_nsec;
}

/* Turns a time of CLOCK_MONOTONIC into one of CLOCK_REALTIME. */
static inline uint64_t op_wall_time(uint64_t monotonic)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	return monotonic + (op_clock_ns(CLOCK_REALTIME) - now);
}

#endif

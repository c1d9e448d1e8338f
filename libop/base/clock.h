/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading the clocks. The kernel stamps its records with the host's CLOCK_MONOTONIC, whatever the
 * time namespace of the task or of the reader. So every time here is the host's.
 */
#ifndef OP_BASE_CLOCK_H
#define OP_BASE_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "libop/base/cleanup.h"

/* A file's mtime and a process's start time may each be early by one tick of the timer. */
#define OP_TICK_MAX_NS (10 * OP_NS_PER_MS)

/* What a time namespace adds to the host's clocks, in nanoseconds modulo 2^64. */
struct op_clock_offsets {
	uint64_t monotonic, boottime;
};

/* Those of process @pid. Returns false, and leaves @out alone, if /proc does not tell them. */
bool op_read_clock_offsets(uint32_t pid, struct op_clock_offsets *out);
const struct op_clock_offsets *op_own_clock_offsets(void);

/* Nanoseconds. Records are stamped with CLOCK_MONOTONIC, stored data with CLOCK_REALTIME. */
uint64_t op_clock_ns(clockid_t clock);
/* A deadline of CLOCK_MONOTONIC for a system call, which takes it in the caller's namespace. */
struct timespec op_deadline_in(uint64_t ns);

/* Returns the kernel's random ID of this boot, or "" if that cannot be read. */
const char *op_boot_id(void);

/* Turns a time of CLOCK_MONOTONIC into one of CLOCK_REALTIME. */
static inline uint64_t op_wall_time(uint64_t monotonic)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	return monotonic + (op_clock_ns(CLOCK_REALTIME) - now);
}

#endif

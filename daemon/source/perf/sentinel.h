/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A CPU's events die silently when it goes offline. Events that are opened while it is half-way
 * through coming online are accepted, but never run. So a sentinel event is opened before the
 * others: if it is still running, the CPU has been online ever since, and so all of them run.
 */
#ifndef OP_DAEMON_SOURCE_PERF_SENTINEL_H
#define OP_DAEMON_SOURCE_PERF_SENTINEL_H

#include <stdbool.h>
#include <stdint.h>

/* Returns a descriptor, or -1 with errno set, which is ENODEV if @cpu is offline. */
int op_perf_sentinel_open(uint32_t cpu);
/* @sentinel may be -1, which is not running. */
bool op_perf_sentinel_is_running(int sentinel);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The CPU time of another process, which anyone may read for as long as it has not been reaped. */
#ifndef OP_DAEMON_COLLECT_PROCESS_CLOCK_H
#define OP_DAEMON_COLLECT_PROCESS_CLOCK_H

#include "libop/base/clock.h"

/* The low bits of the ID of a process's clock. clock_getcpuclockid() gives only the last. */
enum op_process_clock {
	OP_ALL_TICKS,
	OP_USER_TICKS,
	OP_EXACT_TIME
};

static inline bool op_process_clock_read(uint32_t tgid, enum op_process_clock which, uint64_t *ns)
{
	struct timespec time;

	if (clock_gettime((clockid_t)(~tgid << 3 | which), &time) < 0)
		return false;
	*ns = (uint64_t)time.tv_sec * OP_NS_PER_S + (uint64_t)time.tv_nsec;
	return true;
}

#endif

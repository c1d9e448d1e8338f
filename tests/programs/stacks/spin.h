/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the programs that are sampled for their stacks share. */
#ifndef OP_TESTS_PROGRAMS_STACKS_SPIN_H
#define OP_TESTS_PROGRAMS_STACKS_SPIN_H

#include <time.h>

#define FUNCTION __attribute__((noinline))
/* After a call, this keeps it from becoming a jump. */
#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")

/* Repeats what follows for that much of the process's CPU time. */
#define FOR_MS(ms) for (long until = cpu_ms() + (ms); cpu_ms() < until;)

static inline long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* For a few tenths of a millisecond. */
FUNCTION void spin(void)
{
	for (int i = 0; i < 500000; i++)
		KEEP(0);
}

#endif

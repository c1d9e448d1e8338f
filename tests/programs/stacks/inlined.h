/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_TESTS_PROGRAMS_STACKS_INLINED_H
#define OP_TESTS_PROGRAMS_STACKS_INLINED_H

#include <time.h>

static inline __attribute__((always_inline)) void inner(void)
{
	for (volatile int i = 0; i < 100000; i = i + 1) /* hot */
		;
}

static inline __attribute__((always_inline)) void middle(void)
{
	inner();
	__asm__ volatile("nop");
}

#endif

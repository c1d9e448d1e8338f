// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * endless leap|fiber|called MILLISECONDS: functions that never return, so that the next one starts
 * right after a call. Build it with -O0, which keeps their order and adds no padding.
 */
#include <stdlib.h>
#include <string.h>

#include "spin.h"

static void *resume[5];
static long milliseconds;

/*
 * Some CPUs never take an interrupt in a function of three instructions, so each has a loop. It is
 * short, to leave the prologues and the leap their part of the samples.
 */
#define LINGER()                                      \
	for (volatile int turn = 0; turn < 4; turn++) \
	continue

FUNCTION __attribute__((noreturn)) void leap(void)
{
	LINGER();
	__builtin_longjmp(resume, 1);
}

FUNCTION __attribute__((noreturn)) void inner(void)
{
	LINGER();
	leap();
}

FUNCTION __attribute__((noreturn)) void outer(void)
{
	LINGER();
	inner();
}

FUNCTION void catcher(void)
{
	if (!__builtin_setjmp(resume))
		outer();
}

FUNCTION void fiber(void)
{
	FOR_MS(milliseconds)
	spin();
}

FUNCTION void bystander(void)
{
	abort();
}

FUNCTION void fiber_exit(void)
{
	exit(0);
}

FUNCTION __attribute__((noreturn)) void last(void)
{
	FOR_MS(milliseconds)
	spin();
	exit(0);
}

FUNCTION void entry(void)
{
	last();
}

/* Takes a stack and a return address, and jumps. */
#ifdef __aarch64__
#define START_FIBER "mov sp, %0\n mov x30, %1\n b "
#else
#define START_FIBER "mov %0, %%rsp\n push %1\n jmp "
#endif

int main(int argc, char **argv)
{
	static char stack[64 << 10] __attribute__((aligned(16)));
	/* A call through a pointer fits any callee, so its check cannot hide a wrong step. */
	void (*volatile run)(void) = catcher;

	milliseconds = atol(argv[2]);
	if (!strcmp(argv[1], "fiber"))
		__asm__ volatile(START_FIBER "fiber"
				 :
				 : "r"(stack + sizeof(stack)), "r"(fiber_exit));
	if (!strcmp(argv[1], "called"))
		__asm__ volatile(START_FIBER "entry" : : "r"(stack + sizeof(stack)), "r"(0L));
	FOR_MS(milliseconds)
	for (int i = 0; i < 10000; i++)
		run();
	return 0;
}

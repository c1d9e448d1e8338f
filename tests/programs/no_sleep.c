// SPDX-License-Identifier: GPL-2.0-or-later
/* A library to preload. It prints the milliseconds of each sleep instead, and exits at the 200th. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int nanosleep(const struct timespec *wanted, struct timespec *left)
{
	static int calls;

	printf("%ld\n", wanted->tv_sec * 1000 + wanted->tv_nsec / 1000000);
	if (++calls == 200)
		exit(0);
	return 0;
}

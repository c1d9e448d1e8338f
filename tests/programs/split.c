// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * split MILLISECONDS [THREADS]
 *
 * Each thread spends that much CPU time in half(), three_tenths() and fifth(), in those shares.
 * Prints its CPU time in milliseconds.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int64_t cpu_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define SPINNER(name, stride)                                                         \
	static __attribute__((noinline)) void name(int64_t until_us)                  \
	{                                                                             \
		while (cpu_us(CLOCK_THREAD_CPUTIME_ID) < until_us)                    \
			for (volatile int i = 0; i < 50000 * (stride); i += (stride)) \
				;                                                     \
	}

SPINNER(half, 1)
SPINNER(three_tenths, 2)
SPINNER(fifth, 3)

#ifndef ROUND_US
#define ROUND_US 100000
#endif

static __attribute__((noinline)) void *work(void *ms)
{
	int64_t start = cpu_us(CLOCK_THREAD_CPUTIME_ID), end = start + *(long *)ms * 1000;

	for (; start < end; start += ROUND_US) {
		half(start + ROUND_US / 2);
		three_tenths(start + ROUND_US * 4 / 5);
		fifth(start + ROUND_US);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	long others = argc > 2 ? strtol(argv[2], NULL, 10) - 1 : 0;
	pthread_t threads[64];

	if (others > 64)
		return 2;
	for (long i = 0; i < others; i++)
		pthread_create(&threads[i], NULL, work, &ms);
	work(&ms);
	for (long i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
	printf("%lld\n", (long long)cpu_us(CLOCK_PROCESS_CPUTIME_ID) / 1000);
	return 0;
}

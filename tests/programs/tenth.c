// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * tenth ROUNDS
 *
 * In each round of 50 ms, it is busy for 5 ms of CPU time, in which it takes page faults. It prints
 * its CPU time and the time that has passed, in milliseconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/spin.h"

#define ROUND_MS 50

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FUNCTION void busy(char *page, long until)
{
	while (cpu_ms() < until) {
		*page = 1;
		madvise(page, 1, MADV_DONTNEED);
		for (int i = 0; i < 20000; i++)
			KEEP(0);
	}
}

int main(int argc, char **argv)
{
	char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 20, began = now_ms(), used = cpu_ms();

	for (long round = 1; round <= rounds; round++) {
		busy(page, used + round * ROUND_MS / 10);

		long left = began + round * ROUND_MS - now_ms();

		if (left > 0)
			usleep((useconds_t)left * 1000);
	}
	printf("%ld %ld\n", cpu_ms(), now_ms() - began);
	return 0;
}

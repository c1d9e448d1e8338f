// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints the time stamp counter's rate in kHz. The emulated counter is the host's, and a guest
 * that measures it on a busy host gets it wrong.
 */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void read_both(uint64_t *ticks, double *ms)
{
	struct timespec now;

	do {
		*ticks = __builtin_ia32_rdtsc();
		clock_gettime(CLOCK_MONOTONIC, &now);
	} while (__builtin_ia32_rdtsc() - *ticks > 100000);
	*ms = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(void)
{
	uint64_t ticks[2];
	double ms[2];

	read_both(&ticks[0], &ms[0]);
	usleep(50000);
	read_both(&ticks[1], &ms[1]);
	printf("%.0f\n", (double)(ticks[1] - ticks[0]) / (ms[1] - ms[0]));
	return 0;
}

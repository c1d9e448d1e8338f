// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * deep-threads THREADS DEPTH alike|unlike [late]: that many threads block for ever under park(),
 * each that many calls deep. Unlike threads take a random path through 256 functions. With "late",
 * they first wait at the top until the file "go" exists. The file "ready" says that all have started.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noipa))

typedef void step_fn(long depth, uint32_t seed);

static step_fn *const steps[256];
static pthread_barrier_t gate;
static long depth_wanted;
static int unlike;

static APART void park(void)
{
	while (pause())
		;
}

#define DEFINE(n)                                                     \
	static APART void step_##n(long depth, uint32_t seed)         \
	{                                                             \
		if (depth > 1)                                        \
			steps[seed >> 24](depth - 1, seed * 1664525); \
		else                                                  \
			park();                                       \
		__asm__ volatile("nop");                              \
	}
#define NAME(n) step_##n,
#define FOUR(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define SIXTEEN(X, n) FOUR(X, n##0) FOUR(X, n##1) FOUR(X, n##2) FOUR(X, n##3)
#define QUARTER(X, n) SIXTEEN(X, n##0) SIXTEEN(X, n##1) SIXTEEN(X, n##2) SIXTEEN(X, n##3)
#define ALL(X) QUARTER(X, 0) QUARTER(X, 1) QUARTER(X, 2) QUARTER(X, 3)

ALL(DEFINE)

static step_fn *const steps[256] = { ALL(NAME) };

static void *member(void *number)
{
	pthread_barrier_wait(&gate);
	steps[0](depth_wanted, unlike ? (2 * (uint32_t)(uintptr_t)number + 1) * 2654435761U : 0);
	return number;
}

int main(int argc, char **argv)
{
	pthread_attr_t attr;
	pthread_t thread;

	if (argc < 4)
		return 2;

	uintptr_t n = strtoul(argv[1], NULL, 10);

	depth_wanted = strtol(argv[2], NULL, 10);
	unlike = !strcmp(argv[3], "unlike");
	pthread_barrier_init(&gate, NULL, (unsigned int)n + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 256 << 10);
	for (uintptr_t i = 0; i < n; i++)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		if (pthread_create(&thread, &attr, member, (void *)i))
			return 1;
	if (argc == 4)
		pthread_barrier_wait(&gate);
	if (!fopen("ready", "w"))
		return 1;
	while (argc > 4 && access("go", F_OK))
		usleep(10000);
	if (argc > 4)
		pthread_barrier_wait(&gate);
	pause();
}

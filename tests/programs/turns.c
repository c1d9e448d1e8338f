// SPDX-License-Identifier: GPL-2.0-or-later
/* One thread runs first(), sleeps, and runs last(), for 0.1 s each. The other only waits for it. */
#include <pthread.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void first(void)
{
	while (cpu_seconds() < 0.1)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static __attribute__((noinline)) void last(void)
{
	while (cpu_seconds() < 0.2)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void *work(void *unused)
{
	/* As on a busy machine, the thread is first seen under the name that it inherited. */
	while (cpu_seconds() < 0.01)
		for (volatile int i = 0; i < 100000; i++)
			;
	nanosleep(&(struct timespec){ .tv_nsec = 2000000 }, NULL);
	pthread_setname_np(pthread_self(), "worker");
	first();
	usleep(100000);
	last();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
}

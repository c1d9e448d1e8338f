// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * children WHO KIND: threads that start short children.
 *
 * A worker spends 0.3 s of CPU time in between_children(), in slices that are each followed by a
 * child of KIND, "thread" or "process". It then spends as long in alone(). WHO says which task that
 * is: "main", a later "thread", a "grandchild", a "crowd" of threads that share the work, or a
 * thread that is "waiting" for a line on standard input.
 *
 * children brief: spends 0.3 s in threads of 0.2 ms each.
 * children idle N: has N more threads, which do nothing, until it is killed.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	SLICE_NS = 200000,
	SLICES = 1500,
	CROWD = 6
};

static volatile long sink;
static int slices = SLICES, forks, waits;

static long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(void)
{
	for (long end = cpu_ns() + SLICE_NS; cpu_ns() < end;)
		for (int i = 0; i < 10000; i++)
			sink++;
}

static __attribute__((noipa)) void between_children(void)
{
	spin();
}

static __attribute__((noipa)) void alone(void)
{
	spin();
}

static void *brief(void *unused)
{
	spin();
	return unused;
}

static void *nothing(void *unused)
{
	return unused;
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static pthread_t start(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL))
		exit(1);
	return thread;
}

/* Returns in a child, for which the parent waits before it exits. */
static void descend(void)
{
	if (fork())
		exit(wait(NULL) < 0);
}

static void *work(void *unused)
{
	if (waits) {
		puts("ready");
		fflush(stdout);
		getchar();
	}
	for (int i = 0; i < slices; i++) {
		between_children();
		if (!forks)
			pthread_join(start(nothing), NULL);
		else if (fork())
			wait(NULL);
		else
			_exit(0);
	}
	for (int i = 0; i < slices; i++)
		alone();
	return unused;
}

int main(int argc, char **argv)
{
	const char *who = argv[1];
	pthread_t crowd[CROWD];

	forks = argc > 2 && !strcmp(argv[2], "process");
	waits = !strcmp(who, "waiting");
	if (!strcmp(who, "brief")) {
		for (int i = 0; i < SLICES; i++)
			pthread_join(start(brief), NULL);
		/* Its clock can only be read while it lives. */
		usleep(500000);
	} else if (!strcmp(who, "idle")) {
		for (long n = strtol(argv[2], NULL, 10); n; n--)
			start(idle);
		puts("ready");
		fflush(stdout);
		pause();
	} else if (!strcmp(who, "crowd")) {
		slices /= CROWD;
		for (int i = 0; i < CROWD; i++)
			crowd[i] = start(work);
		for (int i = 0; i < CROWD; i++)
			pthread_join(crowd[i], NULL);
	} else if (waits || !strcmp(who, "thread")) {
		pthread_join(start(work), NULL);
	} else {
		for (int i = 0; i < 2 && !strcmp(who, "grandchild"); i++)
			descend();
		work(NULL);
	}
	return 0;
}

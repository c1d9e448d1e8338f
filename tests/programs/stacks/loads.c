// SPDX-License-Identifier: GPL-2.0-or-later
/* loads MODE LIBRARY MILLISECONDS...: runs the run() of named.c in each library. */
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

static char **jobs;

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu % sysconf(_SC_NPROCESSORS_ONLN), &set);
	sched_setaffinity(0, sizeof(set), &set);
}

FUNCTION void run_each(int moves)
{
	for (char **job = jobs; *job; job += 2) {
		void *library = dlopen(job[0], RTLD_NOW);
		void (*run)(long) = dlsym(library, "run");

		if (moves)
			move_to(moves++);
		printf("%p\n", (void *)((long)run & ~4095L));
		run(atol(job[1]));
		dlclose(library);
	}
}

/* Waits for a line of input first. */
static void *worker(void *unused)
{
	getchar();
	run_each(0);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	jobs = argv + 2;
	if (!strcmp(argv[1], "orphan")) {
		pthread_create(&thread, NULL, worker, NULL);
		pthread_exit(NULL);
	}
	if (strcmp(argv[1], "hop") != 0) {
		run_each(0);
		return 0;
	}
	for (int i = 0; i < 20; i++) {
		if (fork())
			continue;
		move_to(i);
		argv[1] = "once";
		if (i % 2)
			execv(argv[0], argv);
		run_each(i + 1);
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

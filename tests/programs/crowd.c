// SPDX-License-Identifier: GPL-2.0-or-later
/* crowd THREADS: starts that many threads that sleep, prints a line, and works in the last. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stacks/spin.h"

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void *work(void *unused)
{
	FOR_MS(60000)
	spin();
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	for (int left = atoi(argv[1]); left; left--)
		if (pthread_create(&thread, &small, left > 1 ? idle : work, NULL))
			return 1;
	puts("ready");
	fflush(stdout);
	pause();
}

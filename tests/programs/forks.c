// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * forks FILE [MOST]
 *
 * Prints "ready". From when FILE exists until SIGUSR1, two threads fork without a pause, and each
 * fork is slow. Then every child takes exactly ten page faults in touch(), under a name of its
 * own. Prints the number of children when they have ended. Each thread makes at most MOST, or 4.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static long page_size;

enum {
	BALLAST = 48 << 20,
	FAULTS = 10
};

static volatile sig_atomic_t stop;
static int gate[2];
static long most = 4;

static void on_signal(int number)
{
	stop = 1;
}

static __attribute__((noipa)) void touch(volatile char *pages, long n)
{
	for (long i = 0; i < n; i++)
		pages[i * page_size] = 1;
}

static char *fresh_pages(long size)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

static _Noreturn void child(void)
{
	char name[16];

	close(gate[1]);
	if (read(gate[0], name, 1))
		_exit(1);
	snprintf(name, sizeof(name), "child%d", getpid());
	prctl(PR_SET_NAME, name);
	touch(fresh_pages((long)FAULTS * page_size), FAULTS);
	_exit(0);
}

static void *fork_until_stopped(void *unused)
{
	for (int n = 0; n < most && (!stop || !n); n++)
		if (!_Fork())
			child();
	while (!stop)
		usleep(1000);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;
	int children = 0;

	if (argc < 2 || pipe(gate) < 0)
		return 2;
	if (argc > 2)
		most = strtol(argv[2], NULL, 10);
	page_size = getpagesize();
	signal(SIGUSR1, on_signal);
	touch(fresh_pages(BALLAST), BALLAST / page_size);
	puts("ready");
	fflush(stdout);
	while (access(argv[1], F_OK) < 0)
		usleep(100);
	pthread_create(&other, NULL, fork_until_stopped, NULL);
	fork_until_stopped(NULL);
	pthread_join(other, NULL);
	close(gate[1]);
	while (wait(NULL) > 0)
		children++;
	printf("%d\n", children);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* Passes once through each kind of code that is hard to unwind, for a judge that single-steps. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEEP(p) __asm__ volatile("" : : "r"(p) : "memory")
#define FUNCTION __attribute__((noinline))

struct big {
	long words[8];
};

static volatile int size = 40;

FUNCTION void leaf(void *p)
{
	KEEP(p);
}

/* The frame is realigned and of variable size, which takes a DWARF expression. */
FUNCTION long realigned(int a, int b, int c, int d, int e, int f, int on_stack)
{
	_Alignas(64) char aligned[64];
	char *variable = alloca(size + on_stack);

	leaf(aligned);
	leaf(variable);
	return a + b + c + d + e + f + aligned[0];
}

/* Its own frame pointer must survive every instruction of the callee. */
FUNCTION void framed(int depth)
{
	char *variable = alloca(size);

	if (depth)
		framed(depth - 1);
	else
		size += realigned(size, size, size, size, size, size, size) & 1;
	leaf(variable);
}

/* At 32 bits the callee pops the hidden argument. */
FUNCTION struct big returns_struct(void)
{
	struct big big = { { size } };

	leaf(&big);
	return big;
}

FUNCTION void on_second(int signal, siginfo_t *info, void *context)
{
	framed(0);
	KEEP(info);
}

FUNCTION void on_first(int signal)
{
	raise(SIGUSR2);
	KEEP(0);
}

FUNCTION void signals(void)
{
	struct sigaction first = { .sa_handler = on_first };
	struct sigaction second = { .sa_sigaction = on_second, .sa_flags = SA_SIGINFO };

	sigaction(SIGUSR1, &first, NULL);
	sigaction(SIGUSR2, &second, NULL);
	raise(SIGUSR1);
}

FUNCTION void *in_thread(void *unused)
{
	framed(1);
	return NULL;
}

FUNCTION void children(void)
{
	char *argv[] = { "/nonexistent", NULL };
	pthread_t thread;
	pid_t pid;

	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (!fork())
		_exit(0);
	if (!vfork())
		_exit(0);
	posix_spawn(&pid, argv[0], NULL, NULL, argv, argv + 1);
	while (wait(NULL) > 0)
		;
}

static int compare(const void *a, const void *b)
{
	return memcmp(a, b, 1);
}

__attribute__((constructor, destructor)) static void around(void)
{
	framed(0);
}

int main(void)
{
	char letters[] = "stack";
	struct timespec now;

	framed(2);
	size += returns_struct().words[0] & 1;
	qsort(letters, strlen(letters), 1, compare);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	signals();
	children();
	return 0;
}

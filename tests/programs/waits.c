// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * waits sleep ROUNDS MICROSECONDS: sleeps 1:3 under nap_short() and nap_long(), and works that long.
 * waits pipe ROUNDS [N]: a child answers each byte at once under ask_quick(), and slowly under
 * ask_slow(). Every Nth answer takes 5 ms more, as if another program had taken the CPU. It
 * ends early after a minute.
 *
 * Prints the microseconds that it took, and those that it spent under each of the two. "pipe" adds
 * how many of those were in questions that took 2 ms or more, and then those in which its CPU stood
 * still under it.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

/* The longest sampling period that a test uses. A stall gets one tick, which stands for this much. */
#define PERIOD_NS 4000000
/* A starved guest would need many minutes for all its rounds, and has samples enough by this time. */
#define PIPE_LIMIT_NS 60000000000

static int64_t spent[2], held_up[2], stalled;
static int to_child[2], to_parent[2];

static int64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

/* A round needs microseconds of CPU time, so one that was charged milliseconds met a stall. */
static void count_stall(void)
{
	static int64_t before;
	int64_t used = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (before && used - before > PERIOD_NS)
		stalled += used - before - PERIOD_NS;
	before = used;
}

static void spin(int64_t ns)
{
	for (int64_t end = now_ns() + ns; now_ns() < end;)
		;
}

static APART void nap(int which, useconds_t us)
{
	int64_t start = now_ns();

	usleep(us);
	spent[which] += now_ns() - start;
}

static APART void ask(int which)
{
	int64_t start = now_ns();
	char byte = (char)which;

	if (write(to_child[1], &byte, 1) != 1 || read(to_parent[0], &byte, 1) != 1)
		abort();

	int64_t took = now_ns() - start;

	spent[which] += took;
	held_up[which] += took >= 2000000 ? took : 0;
}

#define CALLER(name, call)               \
	static APART void name(void)     \
	{                                \
		call;                    \
		__asm__ volatile("nop"); \
	}

CALLER(nap_short, nap(0, 20000))
CALLER(nap_long, nap(1, 60000))
CALLER(ask_quick, ask(0))
CALLER(ask_slow, ask(1))

static void answer(long stall_every)
{
	long n = 0;

	prctl(PR_SET_NAME, "child");
	close(to_child[1]);
	for (char byte; read(to_child[0], &byte, 1) == 1;) {
		spin(byte ? 30000 : 0);
		if (stall_every && ++n % stall_every == 0)
			spin(5000000);
		if (write(to_parent[1], &byte, 1) != 1)
			break;
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	int64_t start = now_ns();

	if (argc < 3 || pipe(to_child) || pipe(to_parent))
		return 2;

	int piping = !strcmp(argv[1], "pipe");

	if (piping && !fork())
		answer(argc > 3 ? strtol(argv[3], NULL, 10) : 0);
	for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
		if (piping) {
			ask_quick();
			ask_slow();
			count_stall();
			if (spent[0] + spent[1] > PIPE_LIMIT_NS)
				break;
		} else {
			nap_short();
			spin(argc > 3 ? 1000 * strtol(argv[3], NULL, 10) : 0);
			nap_long();
		}
	}
	close(to_child[1]);
	wait(NULL);
	printf("%lld %lld %lld", (long long)(now_ns() - start) / 1000, (long long)spent[0] / 1000,
	       (long long)spent[1] / 1000);
	if (piping)
		printf(" %lld %lld %lld", (long long)held_up[0] / 1000,
		       (long long)held_up[1] / 1000, (long long)stalled / 1000);
	putchar('\n');
	return 0;
}

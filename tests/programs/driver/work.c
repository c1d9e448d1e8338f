// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: work MODE AMOUNT [NAME]
 *
 * A workload for the guest's tests. AMOUNT is in milliseconds, except that for "storm" it is a
 * number of forks. With WORK_STOP in its environment, it stops itself before it starts.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define SPIN(n) for (volatile int spin = (n); spin; spin--)

enum {
	UNIT = 5000,
	PAGES = 16,
	LARGEST_PAGE = 65536,
	/* A longer step was delayed, perhaps by the host, and is not sampled in full. */
	STEP_MAX_US = 3000
};

static unsigned int amount;
static size_t page_size;

FUNCTION static void fifty(int unit)
{
	SPIN(5 * unit);
}

FUNCTION static void thirty(int unit)
{
	SPIN(3 * unit);
}

FUNCTION static void twenty(int unit)
{
	SPIN(2 * unit);
}

/* Varies its length, so that it does not alias with the sampling timer. */
FUNCTION static void shares(void)
{
	int unit = UNIT / 2 + rand() % UNIT;

	fifty(unit);
	thirty(unit);
	twenty(unit);
}

FUNCTION static void calls(void)
{
	for (int i = 0; i < 100; i++)
		getppid();
}

FUNCTION static void faults(void)
{
	static _Alignas(LARGEST_PAGE) volatile char memory[PAGES * LARGEST_PAGE];

	for (size_t i = 0; i < PAGES; i++)
		memory[i * page_size] = 1;
	madvise((void *)memory, PAGES * page_size, MADV_DONTNEED);
}

FUNCTION static void above_frame(volatile char *frame)
{
	SPIN(10 * UNIT)
	frame[0] = 1;
}

/* Most of its pages are never touched. */
FUNCTION static void big_frame(void)
{
	volatile char frame[100 << 10];

	above_frame(frame);
}

static uint64_t clock_us(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/*
 * Steps are timed by the monotonic clock, which needs no system call. That clock also runs while
 * another task has the CPU, so any CPU time that is still owed is made up in further rounds.
 */
FUNCTION static void repeat(void (*step)(void))
{
	const uint64_t end = clock_us(CLOCK_THREAD_CPUTIME_ID) + amount * 1000ULL;

	for (int64_t owed = amount * 1000LL; owed > 0;
	     owed = (int64_t)(end - clock_us(CLOCK_THREAD_CPUTIME_ID))) {
		for (uint64_t before = clock_us(CLOCK_MONOTONIC), now; owed > 0; before = now) {
			step();
			now = clock_us(CLOCK_MONOTONIC);
			owed -= now - before < STEP_MAX_US ? (int64_t)(now - before) : STEP_MAX_US;
		}
	}
}

static void *nothing(void *unused)
{
	return NULL;
}

static void start_threads(int n)
{
	for (pthread_t thread; n-- && !pthread_create(&thread, NULL, nothing, NULL);)
		pthread_join(thread, NULL);
}

static void storm(void)
{
	for (unsigned int i = 0; i < amount; i++) {
		if (!fork()) {
			if (i % 8 == 0)
				execl("/usr/bin/true", "true", NULL);
			_exit(0);
		}
		start_threads(1);
	}
	while (wait(NULL) > 0)
		;
}

static double (*cube_root)(double);

FUNCTION static void in_library(void)
{
	for (int i = 1; i < 500; i++)
		cube_root(i);
}

/* Overflows the notes, maps a library, prints "mapped", and uses the library at end of input. */
static void late(void)
{
	char byte;

	for (int i = 0; i < 10000; i++)
		prctl(PR_SET_NAME, "late");
	start_threads(20);
	cube_root = dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
	if (write(STDOUT_FILENO, "mapped\n", 7) > 0 && !read(STDIN_FILENO, &byte, 1))
		repeat(in_library);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*step)(void);
	} modes[] = { { "shares", shares },
		      { "calls", calls },
		      { "faults", faults },
		      { "frame", big_frame } };

	if (argc < 3)
		return 2;
	amount = atoi(argv[2]);
	page_size = (size_t)getpagesize();
	prctl(PR_SET_NAME, argv[argc > 3 ? 3 : 1]);
	if (getenv("WORK_STOP"))
		raise(SIGSTOP);
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			repeat(modes[i].step);
	if (!strcmp(argv[1], "storm"))
		storm();
	if (!strcmp(argv[1], "late"))
		late();
	return 0;
}

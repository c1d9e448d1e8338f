// SPDX-License-Identifier: GPL-2.0-or-later
// Calls functions a known number of times, in every way that could mislead a probe.
#include <chrono>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#define APART extern "C" __attribute__((noipa))

static volatile long sink;
static jmp_buf escape;

APART void tick() { sink = sink + 1; }
APART void nap() { usleep(20000); sink = 0; }
APART void tail_nap() { nap(); }
APART void leap(int really) { if (really) longjmp(escape, 1); usleep(2000); sink = 0; }
APART void from_left() { tick(); sink = 0; }
APART void from_right() { tick(); sink = 1; }
APART void burn(long n) { for (long i = 0; i < n; i++) sink = sink + i; }

// 40 ms for the outermost call, and 10 for the innermost.
APART void descend(int depth)
{
	usleep(10000);
	if (depth > 1)
		descend(depth - 1);
	sink = 0;
}

namespace shop {
__attribute__((noipa)) int order(int n)
{
	if (n % 2)
		throw std::runtime_error("odd");
	return n;
}
}

static void count()
{
	for (int i = 0; i < 100; i++) {
		from_left();
		for (int k = 0; k < 3; k++)
			from_right();
		sink = getppid() + syscall(SYS_getsid, 0);
	}
}

// Two threads hand their one CPU to each other, which swaps their perf events, and then one ends.
// The sleep is for a daemon that must learn of the process first.
static void outlive_thread(int turns)
{
	std::thread other([turns] {
		for (int i = 0; i < turns; i++)
			sched_yield();
	});

	for (int i = 0; i < turns; i++)
		sched_yield();
	other.join();
	usleep(300000);
	count();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "count")) {
		pid_t child = fork();
		std::thread other(count);

		count();
		other.join();
		if (child)
			wait(nullptr);
	} else if (!strcmp(mode, "outlive")) {
		for (int turns = 0; turns < 8; turns++) {
			if (!fork()) {
				outlive_thread(turns);
				return 0;
			}
			wait(nullptr);
		}
	} else if (!strcmp(mode, "time")) {
		auto start = std::chrono::steady_clock::now();

		for (int i = 0; i < 10; i++)
			tail_nap();
		// The mean in milliseconds, since a busy machine oversleeps.
		printf("%f\n", (std::chrono::steady_clock::now() - start).count() / 1e7);
		descend(4);
	} else if (!strcmp(mode, "escape")) {
		static int caught, leapt, i;

		for (i = 0; i < 20; i++) {
			try {
				shop::order(i);
			} catch (const std::exception &) {
				caught++;
			}
			if (setjmp(escape))
				leapt++;
			else
				leap(i % 4);
		}
		printf("%d %d\n", caught, leapt);
	} else if (!strcmp(mode, "burn")) {
		for (int i = 0; i < atoi(argv[2]); i++)
			burn(5000);
	} else {
		signal(SIGUSR1, [](int) {});
		usleep(900 * 1000000);
	}
}

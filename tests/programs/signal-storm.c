// SPDX-License-Identifier: GPL-2.0-or-later
/* signal-storm MILLISECONDS: signals itself for that much CPU time, from under pester(). */
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number)
{
}

static __attribute__((noinline)) void pester(pid_t self)
{
	for (int i = 0; i < 1000; i++)
		kill(self, SIGUSR1);
}

int main(int argc, char **argv)
{
	clock_t end = argc > 1 ? strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000) : 0;

	signal(SIGUSR1, on_signal);
	while (clock() < end)
		pester(getpid());
	return 0;
}

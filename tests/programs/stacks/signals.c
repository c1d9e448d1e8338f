// SPDX-License-Identifier: GPL-2.0-or-later
/* signals plain|info|nested|altstack: a timer interrupts work(), and the handler spins. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

#include "spin.h"

static volatile int signals_left = 10, is_nested;

/* Its loop is its first instruction, so one byte back lies another function. */
void work(void);
#ifdef __aarch64__
#define JUMP "b"
#else
#define JUMP "jmp"
#endif
__asm__(".text\n"
	".type before_work, @function\n"
	"before_work: ret\n"
	".size before_work, . - before_work\n"
	".globl work\n"
	".type work, @function\n"
	"work: .cfi_startproc\n" JUMP " work\n"
	".cfi_endproc\n"
	".size work, . - work\n");

FUNCTION void inner_handler(int signal)
{
	FOR_MS(6)
	spin();
}

FUNCTION void handler(int signal)
{
	if (is_nested)
		raise(SIGUSR1);
	else
		FOR_MS(6)
	spin();
	if (!--signals_left)
		_Exit(0);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 1000 }, NULL);
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = handler };
	stack_t other = { .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };

	is_nested = !strcmp(argv[1], "nested");
	if (!strcmp(argv[1], "info"))
		action.sa_flags = SA_SIGINFO;
	if (!strcmp(argv[1], "altstack"))
		action.sa_flags = SA_ONSTACK;
	sigaltstack(&other, NULL);
	sigaction(SIGALRM, &action, NULL);
	signal(SIGUSR1, inner_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 5000 }, NULL);
	work();
	return 1;
}

// SPDX-License-Identifier: GPL-2.0-or-later
// leaps throw|longjmp|swapcontext|signal MILLISECONDS: leaves frames in ways other than a return.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <string>
#include <ucontext.h>

#define KEPT extern "C" __attribute__((noipa))

static volatile int sink;
static jmp_buf resume;
static ucontext_t home, away;

struct guard {
	~guard() { sink = 0; }
};

KEPT void thrower() { guard g; if (!sink) throw 1; }
KEPT void passer() { guard g; thrower(); sink = 1; }
KEPT void by_throw() { try { passer(); } catch (int) { } }

KEPT void jumper(jmp_buf to) { if (!sink) _longjmp(to, 1); }
KEPT void by_longjmp() { if (!_setjmp(resume)) jumper(resume); sink = 0; }

KEPT void yielder() { swapcontext(&away, &home); sink = 0; }
KEPT void coroutine() { for (;;) yielder(); }
KEPT void by_swapcontext() { swapcontext(&home, &away); sink = 0; }

KEPT void handler(int) { sink = 0; }
KEPT void by_signal() { raise(SIGUSR1); sink = 0; }

int main(int, char **argv)
{
	static char stack[64 << 10];
	std::string way = argv[1];
	clock_t end = clock() + atol(argv[2]) * (CLOCKS_PER_SEC / 1000);
	void (*leap)() = way == "throw" ? by_throw : way == "longjmp" ? by_longjmp :
			 way == "signal" ? by_signal : by_swapcontext;
	int rounds = atol(argv[2]) ? 1000 : 2;

	signal(SIGUSR1, handler);
	getcontext(&away);
	away.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(&away, coroutine, 0);
	do
		for (int i = 0; i < rounds; i++)
			leap();
	while (rounds > 2 && clock() < end);
}

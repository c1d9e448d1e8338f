// SPDX-License-Identifier: GPL-2.0-or-later
/* ruleless CASE MILLISECONDS: code whose FDE is empty, wrong or absent. 0 runs it once. */
#include <stdlib.h>
#include <string.h>

#include "spin.h"
#include "stale.h"

#define BEGIN(name) ".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"
#define END(name) ".size " #name ", . - " #name "\n"

void true_empty(long n), stale_top(long n, void *stale), dispatch(long n, void *stale);
void frameless(long n), framed(long n), on_new_stack(long n, void *top);

#ifdef __aarch64__
#include "arch/ruleless_arm64.h"
#else
#include "arch/ruleless_x86.h"
#endif

static long milliseconds;

FUNCTION void fiber(void)
{
	FOR_MS(milliseconds)
	spin();
	exit(0);
}

FUNCTION void inner(const char *name, long n)
{
	static char stack[64 << 10] __attribute__((aligned(16)));

	if (!strcmp(name, "true_empty"))
		true_empty(n);
	else if (!strcmp(name, "stale_top"))
		stale_top(n, bystander());
	else if (!strcmp(name, "dispatch"))
		dispatch(n, bystander());
	else if (!strcmp(name, "frameless"))
		framed(n);
	else
		on_new_stack(n, stack + sizeof(stack));
	KEEP(0);
}

FUNCTION void outer(const char *name, long n)
{
	inner(name, n);
	KEEP(0);
}

int main(int argc, char **argv)
{
	milliseconds = atol(argv[2]);
	outer(argv[1], 3);
	FOR_MS(milliseconds)
	outer(argv[1], 500000);
	return 0;
}

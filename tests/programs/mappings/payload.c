// SPDX-License-Identifier: GPL-2.0-or-later
/* A library that needs no relocation, with -DNAME=f. Its entry point spins in f for a moment. */
#include "../stacks/spin.h"

static __attribute__((noipa)) void NAME(void)
{
	for (int i = 0; i < 500000; i++)
		KEEP(0);
}

void enter(void)
{
	NAME();
	KEEP(0);
}

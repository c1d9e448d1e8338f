// SPDX-License-Identifier: GPL-2.0-or-later
/* With -DNAME=f and any -DFRAME=bytes: spins in f for some milliseconds. As a library, run() does. */
#include <stdlib.h>
#include <unistd.h>

#include "spin.h"

#ifndef FRAME
#define FRAME 8
#endif

static __attribute__((noipa)) void NAME(void)
{
	char frame[FRAME];

	for (int i = 0; i < 500000; i++)
		KEEP(frame);
}

FUNCTION void run(long ms)
{
	FOR_MS(ms)
	NAME();
}

/* Then runs the command in the other arguments, if any. */
int main(int argc, char **argv)
{
	run(atol(argv[1]));
	return argc > 2 ? execv(argv[2], argv + 2) : 0;
}

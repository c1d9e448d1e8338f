// SPDX-License-Identifier: GPL-2.0-or-later
/* Overwrites its name and its first argument with a title, as servers do, and spins. */
#include <string.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
	memset(argv[0], 'x', strlen(argv[0]));
	prctl(PR_SET_NAME, "title");
	for (volatile int busy = argc; busy;)
		;
	return 0;
}

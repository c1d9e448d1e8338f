// SPDX-License-Identifier: GPL-2.0-or-later
/* reads FILE MILLISECONDS: reads the start of a file over and over. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "stacks/spin.h"

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);
	char text[64];

	FOR_MS(atol(argv[2]))
	for (int i = 0; i < 100; i++)
		if (pread(fd, text, sizeof(text), 0) < 0)
			return 1;
	return 0;
}

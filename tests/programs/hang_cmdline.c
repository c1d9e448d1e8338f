// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload. Reading the command line of a process called "stuck" never ends, as if its
 * page were on a dead mount. It leaves the file "hung" in $PWD to show that this happened.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read(int fd, void *buf, size_t nbytes)
{
	static const char stuck[] = "./stuck";
	ssize_t done = syscall(SYS_read, fd, buf, nbytes);
	char path[PATH_MAX];

	if (done < (ssize_t)sizeof(stuck) || memcmp(buf, stuck, sizeof(stuck)) != 0)
		return done;
	snprintf(path, sizeof(path), "%s/hung", getenv("PWD"));

	FILE *mark = fopen(path, "w");

	if (mark)
		fclose(mark);
	for (;;)
		pause();
}

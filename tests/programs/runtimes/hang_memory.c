// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload. Once the file "hang" in $PWD holds a process ID, reading that process's
 * memory waits until that file is removed, as if it were on a dead mount. It leaves the file "hung"
 * to show that. The first $HANG_AFTER reads are spared.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_here(const char *name, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("PWD"), name);
	return open(path, flags, 0644);
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
	static atomic_long reads;
	char link[32], target[64] = "", pid[16] = "", wanted[64];
	int list = open_here("hang", O_RDONLY);

	if (list >= 0) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (read(list, pid, sizeof(pid) - 1) > 0 &&
		    readlink(link, target, sizeof(target) - 1) > 0)
			snprintf(wanted, sizeof(wanted), "/proc/%ld/mem", strtol(pid, NULL, 10));
		close(list);
	}
	if (*target && !strcmp(target, wanted) &&
	    reads++ >= strtol(getenv("HANG_AFTER") ?: "0", NULL, 10)) {
		close(open_here("hung", O_WRONLY | O_CREAT));
		while (!close(open_here("hang", O_RDONLY)))
			usleep(20000);
	}
	return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

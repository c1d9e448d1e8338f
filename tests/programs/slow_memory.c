// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload. The first reading of another process's memory takes 150 ms, as if its
 * thread had lost its CPU. It leaves the file "slowed" in $PWD to show that this happened.
 */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
			 const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
	static atomic_flag has_slept = ATOMIC_FLAG_INIT;
	char path[PATH_MAX];

	if (gettid() != getpid() && !atomic_flag_test_and_set(&has_slept)) {
		snprintf(path, sizeof(path), "%s/slowed", getenv("PWD"));

		FILE *mark = fopen(path, "w");

		if (mark)
			fclose(mark);
		usleep(150000);
	}
	return syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
}

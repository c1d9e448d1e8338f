// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload. A directory called "late.slice" gains the child "job.service" just before it
 * is watched, as when "mkdir -p" races with the watcher.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int inotify_add_watch(int fd, const char *name, uint32_t mask)
{
	char child[PATH_MAX];

	if (!strcmp(basename(name), "late.slice")) {
		snprintf(child, sizeof(child), "%s/job.service", name);
		mkdir(child, 0755);
	}
	return (int)syscall(SYS_inotify_add_watch, fd, name, mask);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding control groups in the cgroup2 file system, wherever it is mounted. */
#ifndef OP_BASE_CGROUP_H
#define OP_BASE_CGROUP_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/error.h"

/* Whether @path is a directory of the cgroup2 file system. */
bool op_is_cgroup(const char *path);
/**
 * op_find_cgroup() - find a control group under the first cgroup2 mount that has it
 * @name: its path from the root of the hierarchy, as in /proc/PID/cgroup; "/" finds the mount
 *
 * Return: its canonical directory, to free(); or NULL if there is none.
 */
char *op_find_cgroup(const char *name);

typedef op_must_check struct op_error *(*op_cgroup_visitor)(void *data, const char *dir,
							    uint64_t id);

/*
 * Visits the group at @top and those below it, until an error. Each is visited before its children
 * are listed, so a visitor that watches it for new ones misses none.
 */
op_must_check struct op_error *op_walk_cgroups(const char *top, op_cgroup_visitor visit,
					       void *data);

#endif

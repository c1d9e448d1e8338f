/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Maps cgroup2 IDs to paths. A sample has only the ID, and its cgroup may be gone by the time that
 * it is counted. So a thread follows the hierarchy, learns each path as soon as it is made, and
 * keeps it for a while after it is removed.
 */
#ifndef OP_DAEMON_WRITE_CGROUPS_H
#define OP_DAEMON_WRITE_CGROUPS_H

#include <limits.h>
#include <stdint.h>

#include "libop/base/error.h"

struct op_cgroups;

/* Without cgroup2, a thread or inotify, it still works as well as it can. */
op_must_check struct op_error *op_cgroups_create(struct op_cgroups **out);
void op_cgroups_destroy(struct op_cgroups *cgroups);

/*
 * Writes a path such as "/system.slice/cron.service" to @path, or "" if it is unknown, and returns
 * that. In a cgroup namespace it may start with "/..". @tid is a thread that was in the cgroup.
 */
const char *op_cgroup_path(struct op_cgroups *cgroups, uint64_t id, uint32_t tid,
			   char path[PATH_MAX]);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Maps cgroup2 IDs to paths. A zeroed structure is ready for use. */
#ifndef OP_DAEMON_WRITE_CGROUPS_H
#define OP_DAEMON_WRITE_CGROUPS_H

#include "libop/base/strings.h"

struct op_cgroups {
	struct op_map paths;
	struct op_strings strings;
	char *mount; /* NULL until it is looked for; "" if there is none */
	/* The monotonic time of the last walk of the whole hierarchy. */
	uint64_t walked_at;
};

/*
 * Returns a path such as "/system.slice/cron.service", or "" if it is unknown. @tid is a thread
 * that was in the group; if it still is, that saves a walk of the hierarchy.
 */
const char *op_cgroup_path(struct op_cgroups *cgroups, uint64_t id, uint32_t tid);
void op_cgroups_deinit(struct op_cgroups *cgroups);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The paths of cgroups, by their IDs in the cgroup2 hierarchy. All zero is ready. */
#ifndef OP_DAEMON_WRITE_CGROUPS_H
#define OP_DAEMON_WRITE_CGROUPS_H

#include "libop/base/strings.h"

struct op_cgroups {
	struct op_map paths;
	struct op_strings strings;
	char *mount; /* NULL until it is looked for; "" if there is none */
	uint64_t walked_at;
};

/* Such as "/system.slice/cron.service"; "" if unknown. @tid was in it, and may still be. */
const char *op_cgroup_path(struct op_cgroups *cgroups, uint64_t id, uint32_t tid);
void op_cgroups_deinit(struct op_cgroups *cgroups);

#endif

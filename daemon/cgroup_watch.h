/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps the source on the control group at a path. A restart removes the group and makes another
 * there, and the kernel's filters know only the old one.
 */
#ifndef OP_DAEMON_CGROUP_WATCH_H
#define OP_DAEMON_CGROUP_WATCH_H

#include "daemon/source/source.h"
#include "daemon/write/queue.h"

enum op_cgroup_state {
	OP_CGROUP_FOLLOWED,
	OP_CGROUP_GONE,
	OP_CGROUP_REFUSED, /* it has been made again, and the source cannot follow it */
};

/* A directory on the path, which is watched for changes to the next one. */
struct op_cgroup_level {
	size_t length; /* of its path */
	int watch; /* or -1 */
	uint32_t owed; /* the removals still to be announced, of children that were seen */
	uint64_t child; /* the ID of the last of those */
};

struct op_cgroup_watch {
	const char *path; /* NULL if nothing is watched */
	const struct op_notices *notices;
	int fd; /* readable when a check is due; or -1, which leaves it to the periodic checks */
	OP_VEC(struct op_cgroup_level) levels;
	enum op_cgroup_state state;
	uint64_t id; /* of the latest group at the path */
	uint64_t used_ns; /* its CPU time that has been accounted for, while it is not followed */
	uint64_t retry_at;
	struct op_stats unsampled; /* in the whole run */
};

#define OP_CGROUP_WATCH_INIT ((struct op_cgroup_watch){ .fd = -1 })

/* Call this before the source is made. @path may be NULL, and must outlast @watch. */
op_must_check struct op_error *op_cgroup_watch_start(struct op_cgroup_watch *watch,
						     const char *path,
						     const struct op_notices *notices);
void op_cgroup_watch_deinit(struct op_cgroup_watch *watch);
/* Moves @source to a new group. What ran unsampled is counted in @queue, which is NULL if paused. */
void op_cgroup_watch_check(struct op_cgroup_watch *watch, struct op_source *source,
			   struct op_queue *queue);
/* Appends the group's line of the reply to a target request. */
void op_cgroup_watch_put(struct op_buffer *to, const struct op_cgroup_watch *watch);
/* Tells @client, at the end of the run, what of the group it lacks. */
void op_cgroup_watch_warn(const struct op_cgroup_watch *watch, int client);

#endif

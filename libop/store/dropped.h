/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The list of the segments that retention has dropped, by which a sender knows what it missed. */
#ifndef OP_STORE_DROPPED_H
#define OP_STORE_DROPPED_H

#include "libop/store/commit.h"
#include "libop/store/disk.h"

#define OP_HOST_SIZE 65 /* as in struct utsname */

struct op_dropped {
	struct op_segment segment;
	char host[OP_HOST_SIZE];
	uint64_t start, end; /* wall-clock nanoseconds, of its first and its last commit */
	uint64_t samples; /* see op_commit_recorded() */
};

typedef OP_VEC(struct op_dropped) op_dropped_vec;

/* The samples of a commit or a sum of commits, whether kept or lost. */
static inline uint64_t op_commit_recorded(const struct op_commit *commit)
{
	return commit->samples + op_stats_lost(&commit->stats);
}

/* Appends the list of the directory @session, oldest first. A missing or damaged one is empty. */
op_must_check struct op_error *op_dropped_read(int session, op_dropped_vec *list);
/* Adds to the list, which keeps the latest OP_DROPPED_MAX. */
op_must_check struct op_error *op_dropped_add(int session, const struct op_store_location *place,
					      const op_dropped_vec *more);

#endif

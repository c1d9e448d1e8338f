/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the processes that a session keeps. Until a commit, every sample is counted under its own
 * process. Then those of the processes that were not noticeable lose theirs, and so add up by
 * application. doc/processes.md states the rules, and what they cost.
 */
#ifndef OP_DAEMON_WRITE_NOTICEABLE_H
#define OP_DAEMON_WRITE_NOTICEABLE_H

#include "daemon/write/process_info.h"
#include "libop/base/ration.h"
#include "libop/profile/profile.h"

struct op_candidate {
	struct op_process_info *info;
	uint64_t samples, blocked_ns;
	double share;
	uint32_t number; /* in the segment's tables, plus 1; or 0 */
};

/* A zeroed structure is ready for use. */
struct op_noticeable {
	/* The processes that have had a hit since the last commit. */
	OP_VEC(struct op_candidate) candidates;
	uint32_t segments; /* how many have ended */
	uint64_t n_kept; /* in this segment, at the cost of its allowance */
	struct op_ration waiting;
};

/* Gives the process that a sample has until the commit. @info may be NULL. */
op_must_check struct op_error *op_noticeable_add(struct op_noticeable *noticeable,
						 struct op_process_info *info, uint32_t *process);
/* Whether so many processes are waiting that the commit should come early. */
bool op_noticeable_is_full(const struct op_noticeable *noticeable);

struct op_commit_facts {
	const struct op_event *events; /* those that the contexts index */
	uint64_t wall_offset; /* added to a monotonic time, gives wall-clock time */
	uint64_t segment_age; /* in nanoseconds */
	bool keep_all;
};

/* Adds the noticeable processes to @tables, and renumbers its samples. A commit must follow. */
void op_noticeable_choose(struct op_noticeable *noticeable, struct op_profile *tables,
			  const struct op_commit_facts *facts);
/* Call it when the segment has ended, and to free the memory. */
void op_noticeable_restart(struct op_noticeable *noticeable);

#endif

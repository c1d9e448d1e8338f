/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A segment's commit file: each record says how much of the other files counts. */
#ifndef OP_STORE_COMMIT_H
#define OP_STORE_COMMIT_H

#include "libop/base/vec.h"
#include "libop/profile/stats.h"
#include "libop/store/block.h"

struct op_commit_file {
	uint64_t number; /* OP_FILE_* */
	uint64_t length;
	uint64_t samples; /* added by this commit */
};

struct op_commit {
	uint64_t start, end; /* wall-clock nanoseconds; its samples are in between */
	bool closes; /* nothing more will be added to the segment */
	uint64_t samples, complete, truncated;
	struct op_stats stats;
	OP_VEC(struct op_commit_file) files; /* those that grew */
};

op_must_check struct op_error *op_commit_put(struct op_block_writer *w,
					     const struct op_commit *commit);
/* Reuses @commit's array. A bad record fails the cursor. */
op_must_check struct op_error *op_commit_read(struct op_reader *r, struct op_commit *commit);

/* Marks the commit file as being written, for as long as @fd stays open. */
void op_commit_hold(int fd);
bool op_commit_is_held(int segment);

#endif

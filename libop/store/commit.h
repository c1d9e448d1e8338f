/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A segment's commit file. Each record says how many bytes of the other files are valid. */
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
	OP_VEC(struct op_commit_file) files; /* the files that grew in this commit */
};

op_must_check struct op_error *op_commit_put(struct op_block_writer *w,
					     const struct op_commit *commit);
/* Decodes a record, reusing @commit's array. A malformed record fails the cursor. */
op_must_check struct op_error *op_commit_read(struct op_reader *r, struct op_commit *commit);

/* Locks the commit file until @fd is closed, which tells readers that the segment is live. */
void op_commit_lock(int fd);
bool op_commit_is_locked(int segment);

#endif

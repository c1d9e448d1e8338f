/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes a segment's commit file, and sums it up for a range of time. Each record says how many
 * bytes of the other files are valid.
 */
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
	struct op_reader unsampled; /* for each application, its path, nanoseconds and runs */
	OP_VEC(struct op_commit_file) files; /* the files that grew in this commit */
};

op_must_check struct op_error *op_commit_put(struct op_block_writer *w,
					     const struct op_commit *commit);
/* Adds the times, the samples and the statistics of @commit to @sum, which starts zeroed. */
void op_commit_add(struct op_commit *sum, const struct op_commit *commit);
/* Locks the commit file until @fd is closed, which tells readers that the segment is live. */
void op_commit_lock(int fd);

struct op_committed_file {
	uint64_t length; /* the number of committed bytes */
	uint64_t samples;
	uint64_t first, last; /* the commits in range added the bytes between these offsets */
};

/* A zeroed log is ready for use, and can be reused for another segment. */
struct op_commit_log {
	struct op_buffer description; /* the payload of the segment block; empty if damaged */
	OP_VEC(struct op_committed_file) files; /* by number */
	/* The sum of the commits in range. Its end is 0 if there are none. */
	struct op_commit sum;
	struct op_buffer unsampled; /* the columns of the commits in range, one after the other */
	uint64_t began; /* the start of the first commit, in range or not */
	uint64_t length; /* of the file, up to the end of the last commit */
	bool closed, live, damaged;
	struct op_commit record; /* scratch space for decoding */
};

/* Reads the commit file in the directory @segment. @until is 0 for no bound. */
op_must_check struct op_error *op_commit_log_read(struct op_commit_log *log,
						  struct op_block_reader *blocks, int segment,
						  uint64_t since, uint64_t until);
/* For a caller that finds the blocks itself: empties @log, and adds the current block to it. */
void op_commit_log_clear(struct op_commit_log *log);
op_must_check struct op_error *op_commit_log_add(struct op_commit_log *log,
						 struct op_block_reader *blocks, uint64_t since,
						 uint64_t until);
void op_commit_log_deinit(struct op_commit_log *log);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums up a segment's commit records for a range of time. */
#ifndef OP_STORE_LOG_H
#define OP_STORE_LOG_H

#include "libop/store/commit.h"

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
	bool closed, live, damaged;
	struct op_commit record; /* scratch space for decoding */
};

/* Reads the commit file in the directory @segment. @until is 0 for no bound. */
op_must_check struct op_error *op_commit_log_read(struct op_commit_log *log,
						  struct op_block_reader *blocks, int segment,
						  uint64_t since, uint64_t until);
void op_commit_log_deinit(struct op_commit_log *log);

#endif

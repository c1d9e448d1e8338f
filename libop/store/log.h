/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a segment's commit file says in all, for a range of time. */
#ifndef OP_STORE_LOG_H
#define OP_STORE_LOG_H

#include "libop/store/commit.h"

struct op_log_file {
	uint64_t length; /* committed */
	uint64_t samples;
	uint64_t first, last; /* the bytes that the commits in range added lie between these */
};

/* All zero is ready, and it can be used for segment after segment. */
struct op_log {
	struct op_buffer description; /* the payload of the segment block; empty if damaged */
	OP_VEC(struct op_log_file) files; /* by number */
	/* The sum of the commits in range; with none, its end is 0. */
	struct op_commit sum;
	bool closed, live, damaged;
	struct op_commit record;
};

/* @until is 0 for no bound. */
op_must_check struct op_error *op_log_read(struct op_log *log, struct op_block_reader *blocks,
					   int segment, uint64_t since, uint64_t until);
void op_log_deinit(struct op_log *log);

#endif

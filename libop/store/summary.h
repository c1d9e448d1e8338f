/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A closed segment's summary: its samples by context and minute, and the sum of its commits. It
 * only repeats the other files, so a reader that finds none, or a damaged one, reads those.
 */
#ifndef OP_STORE_SUMMARY_H
#define OP_STORE_SUMMARY_H

#include "libop/profile/profile.h"
#include "libop/store/commit.h"

#define OP_SUMMARY_STEP (60 * OP_NS_PER_S)

struct op_summary_head {
	uint64_t tick; /* of the segment's own rows */
	uint64_t earliest, latest; /* no sample and no commit lies outside these times */
};

struct op_summary_writer {
	struct op_summary_head head;
	struct op_profile sums; /* its contexts have no IDs of tasks or CPUs */
	OP_VEC(uint32_t) contexts; /* by the segment's context: the index in @sums */
	struct op_commit commits;
	struct op_buffer unsampled;
	bool failed; /* memory ran out, so the sums are incomplete */
};

void op_summary_writer_init(struct op_summary_writer *w, uint64_t tick);
void op_summary_writer_deinit(struct op_summary_writer *w);
/* Call each of these once the samples of @tables, or @commit, have reached the segment. */
void op_summary_add_samples(struct op_summary_writer *w, const struct op_profile *tables);
void op_summary_add_commit(struct op_summary_writer *w, const struct op_commit *commit);
/* Encodes the whole file into @blocks, given the payload of the segment block. */
op_must_check struct op_error *op_summary_put(struct op_summary_writer *w,
					      const struct op_buffer *description,
					      struct op_block_writer *blocks);

/*
 * Opens the summary in the directory @segment, and leaves @blocks before its first block. Returns
 * false unless the whole file is there and intact.
 */
bool op_summary_open(struct op_block_reader *blocks, int segment, struct op_summary_head *head);

#endif

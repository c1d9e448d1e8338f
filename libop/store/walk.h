/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads a segment one commit at a time, for a reader that passes each commit on. */
#ifndef OP_STORE_WALK_H
#define OP_STORE_WALK_H

#include "libop/profile/reader.h"
#include "libop/store/commit.h"

/* Names one commit of a segment. A zeroed mark comes before the first. */
struct op_commit_mark {
	uint64_t offset; /* of the end of its record, in the commit file */
	uint64_t checksum; /* of that record */
};

struct op_new_definition {
	uint32_t image;
	struct op_function function;
};

/* A zeroed walk is ready for op_commit_walk_open(). Its users may read all but the last three members. */
struct op_commit_walk {
	/*
	 * The tables are the whole segment's, with sorted functions. The samples, the statistics and
	 * the unsampled applications are those of the current commit.
	 */
	struct op_profile profile;
	struct op_commit_log log; /* of the whole segment */
	bool abandoned;
	struct op_commit_mark mark;
	const struct op_commit *commit; /* NULL once there are no more */
	OP_VEC(uint32_t) new_images; /* those that the commit was the first to have */
	OP_VEC(struct op_new_definition) new_definitions; /* likewise, the functions of runtimes */

	struct op_load_request request;
	struct op_segment_loader *loader;
	struct op_block_reader blocks;
};

/**
 * op_commit_walk_open() - read the segment in the directory @dir, whose files are then no longer needed
 * @path: for messages; it must outlast the walk
 * @after: the walk starts after this commit, or at the first if the segment has no such commit
 *
 * Damage is no error: it is warned of, and sets the profile's @partial.
 */
op_must_check struct op_error *op_commit_walk_open(struct op_commit_walk *walk, int dir,
						   const char *path, struct op_commit_mark after,
						   const struct op_notices *notices);
op_must_check struct op_error *op_commit_walk_next(struct op_commit_walk *walk);
void op_commit_walk_deinit(struct op_commit_walk *walk);

#endif

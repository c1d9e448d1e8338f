/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the session: decides when to commit, when to close a segment and what history to drop. */
#ifndef OP_DAEMON_WRITE_SEGMENTS_H
#define OP_DAEMON_WRITE_SEGMENTS_H

#include "daemon/source/source.h"
#include "daemon/write/count.h"
#include "daemon/write/log.h"
#include "libop/store/retain.h"
#include "libop/store/write.h"

struct op_segment_writer {
	const struct op_settings *settings;
	const struct op_event *events;
	struct op_daemon_log *log;
	char *shown; /* the session's path, for messages */
	struct op_store_location place;
	struct op_store *store;
	struct op_aggregator aggregator;
	struct op_batch *unpacked; /* room for counting packed hits */
	struct op_retention retention;
	/* Monotonic times: how far hits are counted and committed, and when the segment began. */
	uint64_t counted, committed, segment_start;
	uint64_t flushed; /* waits that are not yet counted reach back no further than this */
	uint64_t cpu_ns; /* the daemon's CPU time at the last commit */
	struct op_stats stats; /* the sum of all commits */
	bool oversized; /* the segment has more than its share of --max-size */
	struct op_error *commit_error; /* why the last commit failed, or NULL */
};

/* @writer must be zeroed, and needs op_segment_writer_deinit() even after a failure. */
op_must_check struct op_error *op_segment_writer_init(struct op_segment_writer *writer,
						      const struct op_session *session,
						      struct op_daemon_log *log,
						      const struct op_origin *origin,
						      const struct op_source_config *config);
void op_segment_writer_deinit(struct op_segment_writer *writer);

/* Counts a batch, and commits early if the tables have grown too large. */
void op_segment_writer_count(struct op_segment_writer *writer, const struct op_batch *batch);

enum op_commit_flag {
	OP_COMMIT_CLOSE = 1 << 0, /* end the segment, and leave none open */
	OP_COMMIT_ALWAYS = 1 << 1, /* even with nothing to store */
	OP_COMMIT_ROLL_OVER = 1 << 2, /* end the segment, which the next will follow */
};

/* Returns NULL, or why the last commit failed. That error still belongs to @writer. */
const struct op_error *op_segment_writer_commit(struct op_segment_writer *writer, uint32_t flags);
/* Forgets the old segments, after the session was deleted or renamed. None may be open. */
void op_segment_writer_reset(struct op_segment_writer *writer);

#endif

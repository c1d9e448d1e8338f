/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the session: when to commit, when a segment ends, and what is dropped. */
#ifndef OP_DAEMON_WRITE_SEGMENTS_H
#define OP_DAEMON_WRITE_SEGMENTS_H

#include "daemon/write/log.h"
#include "daemon/source/source.h"
#include "daemon/write/count.h"
#include "libop/store/retain.h"
#include "libop/store/write.h"

struct op_segment_writer {
	const struct op_settings *settings;
	struct op_daemon_log *log;
	char *shown; /* the session's path */
	struct op_store_place place;
	struct op_store *store;
	struct op_counter counter;
	struct op_retention retention;
	/* Monotonic times. */
	uint64_t counted, committed, segment_start;
	uint64_t cpu_ns; /* the daemon's, as of the last commit */
	struct op_stats stats; /* all that has been committed */
	bool overgrown; /* the segment is too large a part of what may be kept */
	struct op_error *trouble; /* why the last commit failed, or NULL */
};

/* @keeper must be all zero, and needs op_segment_writer_deinit() even after a failure. */
op_must_check struct op_error *op_segment_writer_init(struct op_segment_writer *keeper,
						      const struct op_session *session,
						      struct op_daemon_log *log,
						      const struct op_origin *origin,
						      const struct op_source_config *config);
void op_segment_writer_deinit(struct op_segment_writer *keeper);

void op_segment_writer_count(struct op_segment_writer *keeper, const struct op_batch *batch);

enum op_commit_flag {
	OP_COMMIT_CLOSE = 1 << 0, /* end the segment */
	OP_COMMIT_ALWAYS = 1 << 1, /* even with nothing to store */
};

/* Return: @keeper->trouble. */
const struct op_error *op_segment_writer_commit(struct op_segment_writer *keeper, uint32_t flags);
/* After the session has been deleted or renamed, with no segment open. */
void op_segment_writer_start_afresh(struct op_segment_writer *keeper);

#endif

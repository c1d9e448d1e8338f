/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The session that an import writes: when it commits, and when it begins another segment. */
#ifndef OP_DAEMON_IMPORT_WRITER_H
#define OP_DAEMON_IMPORT_WRITER_H

#include "daemon/import/import.h"

struct op_import_writer {
	const struct op_import_request *request;
	uint64_t written_at; /* the file's mtime. All times here are wall-clock nanoseconds. */

	/* A reader fills these in before op_import_begin(). */
	struct op_origin origin;
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n_events;
	struct op_strings strings; /* for those of @origin */

	struct op_store *store;
	uint64_t segment_start, committed;
};

enum op_import_step {
	OP_IMPORT_GO_ON,
	OP_IMPORT_COMMIT,
	OP_IMPORT_ROLL_OVER, /* this empties the tables */
	OP_IMPORT_END,
};

/* Returns @ns if it lies between 1970 and 2116, so that sums of times cannot overflow; else 0. */
static inline uint64_t op_import_time(uint64_t ns)
{
	return ns < 1ULL << 62 ? ns : 0;
}

op_must_check struct op_error *op_import_begin(struct op_import_writer *w, uint64_t start,
					       uint64_t tick);
/* What must be done before a sample of @time is added. Times must not fall. */
enum op_import_step op_import_due(const struct op_import_writer *w, uint64_t time);
/* Stores the samples so far, of which none is later than @end. The next is at @next. */
op_must_check struct op_error *
op_import_commit(struct op_import_writer *w, enum op_import_step step, uint64_t end, uint64_t next);
void op_import_writer_deinit(struct op_import_writer *w);

#endif

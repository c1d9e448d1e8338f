/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How far a session has been sent. It only saves work: without it, all is sent again. */
#ifndef OP_FLEET_SEND_PROGRESS_H
#define OP_FLEET_SEND_PROGRESS_H

#include "libop/store/segment.h"
#include "libop/store/walk.h"

/* The file is a checksum of the rest, seeded with this, and then the members of the record. */
#define OP_PROGRESS_FORMAT 1

enum op_sent_state {
	OP_SENT_PARTLY, /* more commits may come */
	OP_SENT_ABANDONED, /* all of it was sent, but it was never closed */
	OP_SENT_WHOLE,
	OP_SENT_DROPPED, /* it is gone, and the fleet has all that there is to know of it */
};

struct op_sent_segment {
	struct op_segment segment;
	struct op_commit_mark mark; /* the last commit that was sent */
	uint64_t end; /* its wall-clock time */
	uint64_t stamp; /* changes with the commit file; 0 until all that was there has been sent */
	enum op_sent_state state;
	bool seen; /* in this pass; not stored */
};

struct op_progress_record {
	uint64_t fleet; /* the ID of the tables that it is true of */
	char host[256]; /* that of the segment that was sent last */
	OP_VEC(struct op_sent_segment) segments; /* by their start */
};

/* Replaces @record by that in the file, or by an empty one if that is missing or damaged. */
op_must_check struct op_error *op_progress_load(struct op_progress_record *record,
						const char *path);
op_must_check struct op_error *op_progress_save(const struct op_progress_record *record,
						const char *path);
/* Finds or adds the entry of @segment, which lasts until the next addition. NULL without memory. */
struct op_sent_segment *op_progress_entry(struct op_progress_record *record,
					  const struct op_segment *segment);

#endif

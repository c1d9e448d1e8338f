/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names, lists and measures the segment directories of a session. */
#ifndef OP_STORE_SEGMENT_H
#define OP_STORE_SEGMENT_H

#include <stdint.h>

#include "libop/base/vec.h"

#define OP_SEGMENT_NAME_SIZE 48

struct op_segment {
	uint64_t sequence; /* gives the order of writing, even if the clock was set back */
	uint64_t start_s;
	char name[OP_SEGMENT_NAME_SIZE];
};

typedef OP_VEC(struct op_segment) op_segment_vec;

/* Fills in the name from the other two members. */
void op_segment_name(struct op_segment *segment);
/* Fills in @segment from a directory entry's name. Returns false if that is not a segment's. */
bool op_segment_parse_name(const char *name, struct op_segment *segment);
/* Replaces @list by the segments in the directory @session, in order of writing. */
op_must_check struct op_error *op_segment_list(int session, op_segment_vec *list);
/* Opens the session at @path and lists it. The caller closes *@fd, even after an error. */
op_must_check struct op_error *op_segments_open(const char *path, int *fd,
						op_segment_vec *segments);
/* Leaves *@fd at -1 for a segment that retention has just dropped. @path is for messages. */
op_must_check struct op_error *op_segment_open(int session, const char *path, const char *name,
					       int *fd);
/* The disk space that a segment uses. Each file counts for at least its length. */
uint64_t op_segment_bytes(int session, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The segments of a session, as directory entries. */
#ifndef OP_STORE_SEGMENT_H
#define OP_STORE_SEGMENT_H

#include <stdint.h>

#include "libop/base/vec.h"

enum {
	OP_SEGMENT_NAME_SIZE = 48
};

struct op_segment {
	uint64_t sequence; /* the order of writing, whatever the clock did */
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
/* What a segment takes on the disk, and no less than the lengths of its files. */
uint64_t op_segment_bytes(int session, const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Retention: drops a session's oldest segments to keep it within its limits of age and size. */
#ifndef OP_STORE_RETAIN_H
#define OP_STORE_RETAIN_H

#include "libop/store/dropped.h"

/* A closed segment, with its size. */
struct op_retained {
	struct op_dropped about; /* what will be listed once it is dropped */
	uint64_t bytes;
	bool may_grow; /* it was rolled over, and still lacks its last commit and its summary */
};

struct op_retention {
	uint64_t retain_s, max_bytes; /* 0 for no limit */
	OP_VEC(struct op_retained) known;
};

/**
 * op_retain() - drop segments, oldest first, until the session is within its limits
 * @open: the segment being written, which always stays; or NULL
 * @now: wall-clock nanoseconds
 * @open_bytes: receives the size of @open
 */
op_must_check struct op_error *op_retain(struct op_retention *retention,
					 const struct op_store_location *place, const char *open,
					 uint64_t now, uint64_t *open_bytes);
/* Forgets the measured segments. Call it also when the session is replaced by another. */
void op_retention_deinit(struct op_retention *retention);

#endif

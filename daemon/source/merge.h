/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records in time order, from all the lanes of a source. */
#ifndef OP_DAEMON_SOURCE_MERGE_H
#define OP_DAEMON_SOURCE_MERGE_H

#include "daemon/source/source.h"

struct op_merge_lane {
	uint64_t time;
	uint32_t index;
};

/* All zero is ready. */
struct op_merger {
	OP_VEC(struct op_merge_lane) heap;
};

typedef op_must_check struct op_error *op_record_fn(void *data, const struct op_record *record);

/**
 * op_merge_pass() - hand on every record up to the time that all lanes have been read to
 * @horizon: the time now; lowered if the source could not get that far
 *
 * Later records stay in the source: one that they depend on may not have been seen yet.
 */
op_must_check struct op_error *op_merge_pass(struct op_merger *merge, struct op_source *source,
					     uint64_t *horizon, op_record_fn *take, void *data);
void op_merge_deinit(struct op_merger *merge);

#endif

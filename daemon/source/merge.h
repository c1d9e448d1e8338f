/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Merges the lanes of a source into one stream of records in time order. */
#ifndef OP_DAEMON_SOURCE_MERGE_H
#define OP_DAEMON_SOURCE_MERGE_H

#include "daemon/source/source.h"

struct op_merge_lane {
	uint64_t time;
	uint32_t index;
};

/* A min-heap of lanes by the time of their oldest record. It is initialised by zeroing. */
struct op_merger {
	OP_VEC(struct op_merge_lane) heap;
};

typedef void op_record_fn(void *data, const struct op_record *record);

/**
 * op_merge_pass() - pass to @take every record up to the time that all lanes have been read to
 * @horizon: the time now; lowered if the source could not get that far
 *
 * Later records stay in the source, because a record that they depend on, such as a mapping,
 * may not have been read from another lane yet.
 */
op_must_check struct op_error *op_merge_pass(struct op_merger *merge, struct op_source *source,
					     uint64_t *horizon, op_record_fn *take, void *data);
void op_merge_deinit(struct op_merger *merge);

#endif

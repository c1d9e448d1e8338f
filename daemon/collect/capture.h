/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a sample, whose stack is about to be overwritten, to a hit. */
#ifndef OP_DAEMON_COLLECT_CAPTURE_H
#define OP_DAEMON_COLLECT_CAPTURE_H

#include "daemon/collect/tasks.h"

/* The most that op_capture() may write. */
static inline size_t op_capture_size(uint32_t depth)
{
	return op_hit_size_for(0, depth + 1);
}

/**
 * op_capture() - fill in @hit, with a count of 1
 * @depth: the cap on frames; 0 takes the leaf alone
 *
 * Its images are those of @thread's process, and it holds no references.
 */
void op_capture(struct op_unwinder *unwinder, const struct op_thread *thread,
		const struct op_record *record, uint32_t depth, struct op_hit *hit);
/* For a record that has a thread and a time, but no place: its one frame is unknown. */
void op_capture_nowhere(const struct op_thread *thread, const struct op_record *record,
			uint32_t depth, struct op_hit *hit);

#endif

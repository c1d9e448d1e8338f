/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwinds a sample into a hit, before its copy of the stack is overwritten. */
#ifndef OP_DAEMON_COLLECT_CAPTURE_H
#define OP_DAEMON_COLLECT_CAPTURE_H

#include "daemon/collect/tasks.h"

/* The most bytes that op_capture() may write. */
static inline size_t op_capture_size(uint32_t depth)
{
	return op_hit_size_for(0, 2 * (size_t)depth + 1);
}

/**
 * op_capture() - fill in @hit, with a count of 1
 * @depth: the most native frames to take, and the most of a runtime; 0 takes the leaf alone
 *
 * The hit points to the images of @thread's process, but holds no references to them.
 */
void op_capture(struct op_images *images, struct op_unwinder *unwinder,
		const struct op_thread *thread, const struct op_record *record, uint32_t depth,
		struct op_hit *hit);
/* Makes a hit with one unknown frame, for a record that has a thread and a time but no address. */
void op_capture_no_stack(const struct op_thread *thread, const struct op_record *record,
			 uint32_t depth, struct op_hit *hit);

#endif

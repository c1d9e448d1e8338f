/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Limits work that others can cause at will to one part in so many of the time, after a burst. */
#ifndef OP_BASE_RATION_H
#define OP_BASE_RATION_H

#include "libop/base/clock.h"

#define OP_RATION_PARTS 20 /* the usual number of parts */

/* A zeroed ration has its whole burst. */
struct op_ration {
	uint64_t paid_until; /* the monotonic time by which the work so far is within its share */
};

/* Whether more work may start, if @burst_ns of it may be done at once. */
static inline bool op_ration_allows(const struct op_ration *ration, unsigned int parts,
				    uint64_t burst_ns)
{
	return ration->paid_until <= op_clock_ns(CLOCK_MONOTONIC) + parts * burst_ns;
}

static inline void op_ration_charge(struct op_ration *ration, unsigned int parts, uint64_t ns)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	ration->paid_until = op_max(ration->paid_until, now) + parts * ns;
}

#endif

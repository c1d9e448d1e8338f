/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stretches of wall-clock time, and bins of equal length. */
#ifndef OP_PROFILE_GRID_H
#define OP_PROFILE_GRID_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/cleanup.h"

#define OP_STEP_MAX (86400 * OP_NS_PER_S)

/* Wall-clock nanoseconds, from @start up to @end. A zeroed span is empty. */
struct op_time_span {
	uint64_t start, end;
};

/* A bin starts where a time plus @phase is a multiple of @step. A step of 0 leaves times alone. */
struct op_grid {
	uint64_t step, phase; /* nanoseconds */
};

static inline uint64_t op_grid_floor(struct op_grid grid, uint64_t time)
{
	return grid.step ? time - op_min((time + grid.phase) % grid.step, time) : time;
}

/* Whether every bin of @grid is made of whole bins of @step. */
static inline bool op_grid_is_made_of(struct op_grid grid, uint64_t step)
{
	return grid.step && grid.step % step == 0 && grid.phase % step == 0;
}

/*
 * The shortest round step of at least @least, or else OP_STEP_MAX. Each round step divides all
 * the longer ones, and every tick is one of them.
 */
static inline uint64_t op_round_step(uint64_t least)
{
	static const uint32_t ms[] = { 1,      5,	10,	 50,	  100,	   500,
				       1000,   5000,	10000,	 30000,	  60000,   300000,
				       600000, 1800000, 3600000, 7200000, 21600000 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(ms); i++)
		if (ms[i] * OP_NS_PER_MS >= least)
			return ms[i] * OP_NS_PER_MS;
	return OP_STEP_MAX;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When a profile's samples were taken, for a profile whose samples are summed over time. A row
 * takes about four bytes here, and would take over a hundred as a sample and an entry of its own.
 */
#ifndef OP_PROFILE_SERIES_H
#define OP_PROFILE_SERIES_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/base/table.h"
#include "libop/profile/grid.h"

/* The part of one sample that falls in one bin. A sample may have several rows in a bin. */
struct op_series_row {
	uint64_t sample; /* its index in the profile */
	uint64_t time;
	uint64_t count, weight, peak, cpu_ns; /* as in struct op_sample */
};

/* What a packed row is written against. */
struct op_series_state {
	uint64_t sample, time, period;
};

struct op_series {
	struct op_grid grid;
	/* The grid's step may grow, to a round one, so that the rows stay within a few megabytes. */
	bool may_coarsen;
	uint64_t first, last; /* the least and the greatest time of a row, if there is any */
	uint64_t n_samples; /* the highest index so far, plus 1 */
	struct op_table open; /* the latest rows, to which more can still be added */
	struct op_buffer packed;
	struct op_series_state state;
};

void op_series_init(struct op_series *series);
void op_series_deinit(struct op_series *series);
op_must_check struct op_error *op_series_add(struct op_series *series, struct op_series_row row);
/* Call this after the last addition, and before any reading. */
op_must_check struct op_error *op_series_close(struct op_series *series);

struct op_series_cursor {
	struct op_reader packed;
	struct op_series_state state;
};

static inline struct op_series_cursor op_series_begin(const struct op_series *series)
{
	return (struct op_series_cursor){ .packed = op_reader_of(series->packed.data,
								 series->packed.size) };
}

/* Rows come in the order of loading, which is roughly that of their times. */
bool op_series_next(struct op_series_cursor *cursor, struct op_series_row *row);

#endif

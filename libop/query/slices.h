/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A result's entries over time, whether their times are in the samples or in the series. The
 * values of an entry's slices add up to its own.
 */
#ifndef OP_QUERY_SLICES_H
#define OP_QUERY_SLICES_H

#include "libop/query/result.h"

struct op_slice {
	const struct op_result_entry *entry;
	uint64_t time; /* the start of its bin or tick; 0 if the result has no times */
	uint64_t value;
	uint64_t count, peak; /* as in struct op_sample */
	uint64_t ns; /* see op_sample_ns() */
};

struct op_sliced {
	uint32_t entry; /* its index plus 1, or 0 if the sample is not selected */
	uint64_t whole, done; /* what all of its rows are worth, and those read so far */
};

struct op_slices {
	const struct op_result *result;
	OP_VEC(struct op_sliced) samples;
	struct op_series_cursor cursor;
	size_t next_entry; /* once the rows are used up, the entries that have none follow */
};

#define op_auto_slices op_cleanup(op_slices_deinit)

/* Fills a zeroed @slices, which is then at its start. */
op_must_check struct op_error *op_slices_init(struct op_slices *slices,
					      const struct op_result *result);
void op_slices_deinit(struct op_slices *slices);
void op_slices_rewind(struct op_slices *slices);
/* Slices come roughly in the order of their times. An entry may have several with one time. */
bool op_slices_next(struct op_slices *slices, struct op_slice *slice);

/* The bins of the series, in a round step. That is 0 if the result has no series. */
struct op_grid op_result_grid(const struct op_result *result);

/* No slice of a series is earlier. It is 0 if the result has no series. */
static inline uint64_t op_result_first_time(const struct op_result *result)
{
	return result->profile.series.packed.size ? result->profile.series.first : 0;
}

#endif

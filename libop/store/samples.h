/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Encodes and decodes the blocks of an image's file. Each starts with the image's number. */
#ifndef OP_STORE_SAMPLES_H
#define OP_STORE_SAMPLES_H

#include "libop/profile/profile.h"
#include "libop/store/block.h"

/* The samples that have the same leaf, callers, context, process and tick. */
struct op_count_row {
	uint64_t time, offset;
	uint64_t count, weight, peak, cpu_ns;
	uint32_t image, event, context;
	uint32_t caller; /* a node's number + 1; 0 for none */
	uint32_t process; /* likewise */
};

/* For qsort(): orders by image and event, and then in the order of the rows within a block. */
int op_count_row_compare(const void *left, const void *right);

/* @rows are sorted, of one image and one event, and their times are multiples of @tick. */
op_must_check struct op_error *
op_counts_put(struct op_block_writer *w, const struct op_count_row *rows, size_t n, uint64_t tick);

struct op_counts_reader {
	struct op_count_row row;
	uint64_t tick, period;
	uint64_t last_time; /* of the block's last row */
	struct op_reader column[OP_BLOCK_COLUMNS];
	bool failed;
};

/*
 * Starts to decode a counts block, with @r just past the image's number. This sets the event and
 * the first time in @counts->row. op_counts_next() then fills in each row in turn.
 */
void op_counts_begin(struct op_counts_reader *counts, struct op_reader *r);
bool op_counts_next(struct op_counts_reader *counts);

/* Sorts @functions in place, and adds a block that holds them. */
op_must_check struct op_error *op_functions_put(struct op_block_writer *w, uint32_t image,
						struct op_function *functions, size_t n);
op_must_check struct op_error *op_functions_read(struct op_reader *r, struct op_profile *profile,
						 uint32_t image);

op_must_check struct op_error *op_code_put(struct op_block_writer *w, uint32_t image,
					   const struct op_saved_code *code, size_t n);
op_must_check struct op_error *op_code_block_read(struct op_reader *r, struct op_profile *profile,
						  uint32_t image);

#endif

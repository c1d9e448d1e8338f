/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Encodes and decodes the blocks of processes, and those of their command lines. */
#ifndef OP_STORE_PROCESSES_H
#define OP_STORE_PROCESSES_H

#include "libop/profile/profile.h"
#include "libop/store/block.h"

/* Both add a block for the processes of @tables from index @first on, if there is anything to say. */
op_must_check struct op_error *op_processes_put(struct op_block_writer *w,
						const struct op_profile *tables, uint32_t first);
op_must_check struct op_error *
op_command_lines_put(struct op_block_writer *w, const struct op_profile *tables, uint32_t first);

struct op_stored_process {
	struct op_profile_process
		process; /* its strings are the profile's; NULL if it is missing */
	uint32_t number; /* as a sample of the profile holds it; 0 until one needs it */
};

/* The processes of one segment, by their number in it. */
struct op_stored_processes {
	struct op_stored_process *v;
	size_t n, cap;
};

/* Malformed input fails the cursor. Read a segment's processes before its command lines. */
op_must_check struct op_error *op_processes_read(struct op_reader *r, struct op_profile *profile,
						 struct op_stored_processes *stored);
op_must_check struct op_error *op_command_lines_read(struct op_reader *r,
						     struct op_profile *profile,
						     struct op_stored_processes *stored);
/* Turns the process of a row into that of a sample, which is 0 if it was not read. */
op_must_check struct op_error *op_processes_resolve(struct op_stored_processes *stored,
						    struct op_profile *profile, uint32_t of_row,
						    uint32_t *of_sample);

#endif

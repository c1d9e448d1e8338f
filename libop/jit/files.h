/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Readers of perf map and jitdump files, which grow while they are read. */
#ifndef OP_JIT_FILES_H
#define OP_JIT_FILES_H

#include "libop/base/buffer.h"
#include "libop/jit/functions.h"

/* All zero but for @fd is unread. */
struct op_jit_file {
	int fd;
	uint64_t done; /* bytes understood */
	uint64_t read_at; /* when it was last read (monotonic) */
	uint64_t written; /* when it had last been written, by then */
	uint64_t tail_hash; /* of the last bytes understood, to notice a rewrite */
	bool big_endian, foreign_clock;
};

/* One look at a file. Times are monotonic. */
struct op_jit_reading {
	uint64_t size;
	uint64_t written, now;
	size_t bytes_max; /* the most memory that the functions may take */
};

/* Each adds what is new in @file. After a failure, nothing in @code can be trusted. */
op_must_check struct op_error *op_read_perf_map(struct op_jit_file *file,
						const struct op_jit_reading *reading,
						struct op_jit_code *code);
op_must_check struct op_error *op_read_jitdump(struct op_jit_file *file,
					       const struct op_jit_reading *reading,
					       struct op_jit_code *code);
/* Replaces the contents of @name; false if the file no longer has it. */
bool op_jit_file_name(const struct op_jit_file *file, const struct op_jit_function *function,
		      struct op_buffer *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parsers of perf map and jitdump files, which grow while they are read.
 *
 * Limits: a perf map may have at most 4 GB that are not read yet. Names are cut at OP_JIT_NAME_MAX,
 * and an .eh_frame over OP_JIT_EH_FRAME_MAX is ignored. The caller bounds the memory and the work.
 */
#ifndef OP_JIT_FILES_H
#define OP_JIT_FILES_H

#include "libop/base/pread.h"
#include "libop/jit/functions.h"
#include "libop/jit/growth.h"

/* How far a file has been read. Set @fd and zero the rest to start. Times are monotonic. */
struct op_jit_file {
	int fd;
	uint64_t done; /* the number of bytes that have been parsed */
	uint64_t read_at; /* what is not parsed yet was written after this time */
	uint64_t tail_hash; /* a hash of the last bytes parsed, which detects a rewrite */
	uint64_t clock_offset; /* what the writer's time namespace adds to a jitdump's times */
	struct op_span eh_frame; /* of the function that the jitdump will load next */
	uint32_t machine; /* the EM_* that a jitdump says its code is for */
	bool for_unwinding; /* functions get the place of their .eh_frame, instead of a name */
	bool behind; /* the last reading stopped at its limit of work */
	bool in_long_line; /* the rest of it is to be skipped */
	bool big_endian;
	bool foreign_clock; /* its timestamps are not in CLOCK_MONOTONIC */
};

/* The state of a file at the moment when it is read. */
struct op_jit_reading {
	uint64_t size;
	uint64_t written; /* when it was last modified */
	uint64_t started, now; /* when the process started, and when the size had been taken */
	const struct op_jit_mark *marks; /* optional: how a perf map grew */
	size_t n_marks;
	size_t bytes_max; /* the most memory that the functions may take */
	uint64_t work_max; /* the reading stops once op_jit_code.work has reached this */
};

/* Each adds what is new in @file. After a failure, nothing in @code can be trusted. */
op_must_check struct op_error *op_read_perf_map(struct op_jit_file *file,
						const struct op_jit_reading *reading,
						struct op_jit_code *code);
op_must_check struct op_error *op_read_jitdump(struct op_jit_file *file,
					       const struct op_jit_reading *reading,
					       struct op_jit_code *code);
/* Reads the function's name into @name. Returns false if the file no longer has that name. */
bool op_jit_file_name(const struct op_jit_file *file, const struct op_jit_function *function,
		      struct op_buffer *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parsers of perf map and jitdump files, which grow while they are read.
 *
 * Limits: a perf map has at most 512 MB, in lines of at most half of OP_WINDOW_SIZE. Names are cut
 * at OP_JIT_NAME_MAX, and an .eh_frame over OP_JIT_EH_FRAME_MAX is ignored. The caller bounds the
 * memory, and the number of a jitdump's records.
 */
#ifndef OP_JIT_FILES_H
#define OP_JIT_FILES_H

#include "libop/base/pread.h"
#include "libop/jit/functions.h"

/* How far a file has been read. Set @fd and zero the rest to start. */
struct op_jit_file {
	int fd;
	uint64_t done; /* the number of bytes that have been parsed */
	uint64_t read_at; /* when it was last read (monotonic) */
	uint64_t written; /* its mtime at that reading */
	uint64_t tail_hash; /* a hash of the last bytes parsed, which detects a rewrite */
	struct op_span eh_frame; /* of the function that the jitdump will load next */
	bool for_unwinding; /* functions get the place of their .eh_frame, instead of a name */
	bool behind; /* the last reading stopped at its limit of records */
	bool big_endian;
	bool foreign_clock; /* its timestamps are not in CLOCK_MONOTONIC */
};

/* The state of a file at the moment when it is read. Times are monotonic. */
struct op_jit_reading {
	uint64_t size;
	uint64_t written; /* when it was last modified */
	uint64_t now;
	size_t bytes_max; /* the most memory that the functions may take */
	uint32_t records_max; /* the most records of a jitdump to read in this call */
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Makes a session of another tool's profile: a perf.data, a pprof file or folded stacks.
 *
 * Limits: a file may be compressed with gzip, xz or zstd, and then unpacks to at most
 * OP_IMPORT_UNPACKED_MAX bytes, in memory. The header of each format's reader has its own limits.
 */
#ifndef OP_DAEMON_IMPORT_IMPORT_H
#define OP_DAEMON_IMPORT_IMPORT_H

#include "libop/debuginfo/binary.h"
#include "libop/store/write.h"

#define OP_IMPORT_UNPACKED_MAX (4ULL << 30)

struct op_import_request {
	const char *path; /* for messages */
	int fd; /* of a regular file */
	const struct op_store_location *place;
	/* The rest is for a perf.data. Other formats refuse any of it that is given. */
	bool separate_thread;
	struct op_search search; /* its notices get all warnings */
	const char *cache; /* perf's cache of binaries by build ID, or NULL */
};

struct op_import_outcome {
	const char *format;
	struct op_store_totals totals;
};

/* After a failure, the session may hold a part of the file. */
op_must_check struct op_error *op_import(const struct op_import_request *request,
					 struct op_import_outcome *outcome);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What goes into an archive, and where. The plan is whole before anything is copied. */
#ifndef OP_UTILS_OPARCHIVE_ARCHIVE_H
#define OP_UTILS_OPARCHIVE_ARCHIVE_H

#include "libop/query/result.h"

struct op_archive {
	const struct op_result *result;
	struct op_strings strings;
	/* In the order of copying. @to starts with a slash, and is within the archive. */
	struct op_table copies;
};

struct op_copy {
	const char *to;
	const char *from;
	bool directory;
};

/* Lists the binaries, debug files and sample files that @result needs to be read elsewhere. */
op_must_check struct op_error *op_archive_plan(struct op_archive *archive,
					       const struct op_result *result);
void op_archive_deinit(struct op_archive *archive);
op_must_check struct op_error *op_archive_copy(const struct op_archive *archive, const char *dir);
/* Saves the sampled kernel functions as they are in memory. What cannot be read is a warning. */
op_must_check struct op_error *op_archive_kernel_code(const struct op_archive *archive,
						      const char *dir);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Plans what goes into an archive, and copies it. The plan is complete before any copying. */
#ifndef OP_UTILS_OPARCHIVE_ARCHIVE_H
#define OP_UTILS_OPARCHIVE_ARCHIVE_H

#include "libop/query/result.h"

struct op_archive {
	const struct op_result *result;
	struct op_strings strings;
	/* The struct op_copy of each file, in the order of copying. */
	struct op_table copies;
};

struct op_copy {
	const char *to; /* starts with a slash, and is relative to the archive's root */
	const char *from;
	bool directory; /* a session, whose files follow it in the plan */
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Classifies the reason why an image's names could not be read. Sessions store only its sentence, so
 * this goes by words, and must go on knowing those of every earlier release.
 */
#ifndef OP_QUERY_PROBLEM_H
#define OP_QUERY_PROBLEM_H

#include "libop/profile/ident.h"

enum op_problem {
	OP_PROBLEM_NONE,
	OP_PROBLEM_FOREIGN_MAP, /* a perf map or a jitdump is another user's */
	OP_PROBLEM_NO_BUILD_ID, /* perf recorded none, so an import could not check the file */
	OP_PROBLEM_NOT_IMPORTED, /* an import did not find the build that ran */
	OP_PROBLEM_DENIED,
	OP_PROBLEM_CHANGED, /* the file was written, replaced or deleted during the recording */
	OP_PROBLEM_OTHER,
};

enum op_problem op_problem_of(const struct op_ident *ident);
/* The cure for an image whose file could not be used while recording. */
const char *op_unusable_file_cure(const struct op_ident *ident);

#endif

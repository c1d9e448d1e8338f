// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/problem.h"

#include "libop/base/cleanup.h"
#include "libop/profile/origin.h"

/* The first row whose words are in the sentence decides. */
static const struct {
	const char *words;
	enum op_problem problem;
} signs[] = {
	{ OP_NO_BUILD_ID, OP_PROBLEM_NO_BUILD_ID },
	{ "import", OP_PROBLEM_NOT_IMPORTED },
	{ "denied", OP_PROBLEM_DENIED },
	{ "permitted", OP_PROBLEM_DENIED },
	{ "process could not be read", OP_PROBLEM_DENIED },
	{ "written", OP_PROBLEM_CHANGED },
	{ "replaced", OP_PROBLEM_CHANGED },
	{ "deleted", OP_PROBLEM_CHANGED },
	{ "changed", OP_PROBLEM_CHANGED },
};

enum op_problem op_problem_of(const struct op_ident *ident)
{
	if (!ident->problem || !*ident->problem)
		return OP_PROBLEM_NONE;
	if (ident->kind == OP_IMAGE_JIT && strstr(ident->problem, "belongs to"))
		return OP_PROBLEM_FOREIGN_MAP;
	for (size_t i = 0; i < OP_ARRAY_SIZE(signs); i++)
		if (strstr(ident->problem, signs[i].words))
			return signs[i].problem;
	return OP_PROBLEM_OTHER;
}

const char *op_unusable_file_cure(const struct op_ident *ident)
{
	switch (op_problem_of(ident)) {
	case OP_PROBLEM_NO_BUILD_ID:
		return "record with 'perf record --buildid-mmap', or without -z, -B and a pipe";
	case OP_PROBLEM_NOT_IMPORTED:
		return "put the build that ran in a directory, and import again with --image-path";
	case OP_PROBLEM_DENIED:
		return "record as root, or as a user who can read the file";
	case OP_PROBLEM_NONE: /* A file that was written over after it was read has none. */
	case OP_PROBLEM_CHANGED:
		return "leave the file alone until the recording ends, or give each build a path "
		       "of its own";
	default:
		return "run a sound ELF file from a local file system, and record again";
	}
}

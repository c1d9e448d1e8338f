/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists the sample files in one of OProfile's sessions, and reads its statistics. */
#ifndef OP_LEGACY_TREE_H
#define OP_LEGACY_TREE_H

#include "libop/base/vec.h"
#include "libop/legacy/file.h"
#include "libop/profile/stats.h"

struct op_legacy_tree {
	int dir;
	struct op_strings strings;
	/* Every file that should be a sample file, relative to @dir. Call-graph files sort last. */
	OP_VEC(const char *) paths;
};

/* Initialises @tree. The caller must call op_legacy_tree_close() even if this fails. */
op_must_check struct op_error *op_legacy_tree_open(struct op_legacy_tree *tree, const char *path);
void op_legacy_tree_close(struct op_legacy_tree *tree);
/* Adds the counts of lost samples from the session's stats directory. */
void op_legacy_tree_stats(const struct op_legacy_tree *tree, struct op_stats *stats);

#endif

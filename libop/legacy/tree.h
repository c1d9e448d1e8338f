/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files in a session of OProfile's. */
#ifndef OP_LEGACY_TREE_H
#define OP_LEGACY_TREE_H

#include "libop/base/vec.h"
#include "libop/legacy/file.h"
#include "libop/profile/stats.h"

struct op_legacy_tree {
	int dir;
	struct op_strings strings;
	/* All that should be sample files, from @dir, sorted with the call-graph files last. */
	OP_VEC(const char *) paths;
};

/* Initialises @tree, which needs op_legacy_tree_close() whatever happens. */
op_must_check struct op_error *op_legacy_tree_open(struct op_legacy_tree *tree, const char *path);
void op_legacy_tree_close(struct op_legacy_tree *tree);
/* Adds the losses that the collector noted. */
void op_legacy_tree_stats(const struct op_legacy_tree *tree, struct op_stats *stats);

#endif

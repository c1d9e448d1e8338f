/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions of runtimes. Each run of the daemon numbers them anew, so this finds which are the
 * same, and how a reader can tell those of one name apart.
 */
#ifndef OP_QUERY_DEFINITIONS_H
#define OP_QUERY_DEFINITIONS_H

#include "libop/query/result.h"

/* Its strings are the profile's. */
struct op_definition {
	const char *language; /* the path of its image */
	const char *name;
	const char *file; /* "" if it has none */
	const char *place; /* see struct op_symbol */
	uint64_t start;
	uint32_t image, line;
	bool needs_line;
	uint32_t first; /* the index of the first definition of the same function */
};

struct op_definitions {
	OP_VEC(struct op_definition) all;
	struct op_table by_start;
};

/* Fills a zeroed @definitions from all the functions of the profile's runtime images. */
op_must_check struct op_error *op_definitions_init(struct op_definitions *definitions,
						   struct op_profile *profile);
void op_definitions_deinit(struct op_definitions *definitions);
/* The first definition of the function that holds @offset in @image, or NULL. */
const struct op_definition *op_definition_at(const struct op_definitions *definitions,
					     uint32_t image, uint64_t offset);

/* The shortest end of @path, in whole components, that @other does not end in; else all of it. */
const char *op_distinct_tail(const char *path, const char *other);
/* Orders paths by their last bytes, so that those with the longest common ends are neighbours. */
int op_compare_tails(const char *a, const char *b);

#endif

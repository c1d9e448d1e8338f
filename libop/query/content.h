/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells a profile's objects apart by what they are. Their indexes depend on what was loaded, and in
 * which order, so a report that went by those would differ between a session, its copy and a fleet.
 */
#ifndef OP_QUERY_CONTENT_H
#define OP_QUERY_CONTENT_H

#include <xxhash.h>

#include "libop/query/result.h"

/* Contexts that are equal in all that a rank covers have the same one. */
struct op_context_rank {
	uint32_t app, task, context;
};

struct op_content {
	OP_VEC(uint64_t) sites; /* hashes */
	OP_VEC(uint64_t) paths; /* by node plus 1: a hash of its sites */
	OP_VEC(struct op_context_rank) contexts;
};

static inline uint64_t op_content_of_text(uint64_t seed, const char *text)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* Fills a zeroed @content. */
op_must_check struct op_error *op_content_init(struct op_content *content,
					       const struct op_profile *profile);
void op_content_deinit(struct op_content *content);
/* A hash of the leaf and the process of @sample. */
uint64_t op_content_of_leaf(const struct op_content *content, const struct op_profile *profile,
			    const struct op_sample *sample);
/* Sorts the entries by their content. */
op_must_check struct op_error *op_order_entries(struct op_result *result);

#endif

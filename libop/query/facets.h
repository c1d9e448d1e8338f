/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The names by which an interactive view lists tasks, and narrows a query to one of them. They are
 * compared as text in its printable form, and never as patterns.
 */
#ifndef OP_QUERY_FACETS_H
#define OP_QUERY_FACETS_H

#include "libop/profile/labels.h"
#include "libop/profile/profile.h"

enum op_facet {
	OP_FACET_APP,
	OP_FACET_THREAD,
	OP_FACET_UNIT,
	OP_FACET_CONTAINER,
	OP_FACET_HOST,
	OP_FACETS
};

/* A sample must pass this as well as the specification. A zeroed narrowing passes all. */
struct op_narrowing {
	struct op_time_span span; /* either end may be 0, for no bound */
	/* If it is not empty, the same selection at this time is the old side of a comparison. */
	struct op_time_span old_span;
	/* Each is NULL for any. An application without a slash is known by its base name. */
	const char *facets[OP_FACETS];
	uint64_t tid_plus_1;
};

/* "app", "thread", "unit", "container" or "host". */
const char *op_facet_name(enum op_facet facet);
/* Returns "" if @context has no such name. The text may be in @label. */
const char *op_facet_of(const struct op_profile *profile, const struct op_context *context,
			enum op_facet facet, char label[OP_LABEL_SIZE]);

bool op_narrowing_wants_origin(const struct op_narrowing *narrowing,
			       const struct op_origin *origin);
/* Applies all but the times and the host. */
bool op_narrowing_wants_context(const struct op_narrowing *narrowing,
				const struct op_context *context);

#endif

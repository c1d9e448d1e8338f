/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ranks hosts, applications or the like, and finds how each differs from the rest. */
#ifndef OP_QUERY_GROUPS_H
#define OP_QUERY_GROUPS_H

#include "libop/query/result.h"

enum op_grouping {
	OP_BY_HOST,
	OP_BY_APP,
	OP_BY_UNIT,
	OP_BY_CONTAINER,
	OP_BY_POD,
	OP_BY_LABEL
};

struct op_group {
	/* It is "" for the samples that have none. A label's value is printable already. */
	const char *name;
	uint64_t value, observations;
	/*
	 * The function whose share of the group lies furthest from its median share of the others; or
	 * NULL if none does so by enough to matter, and by more than noise.
	 */
	const struct op_symbol *unusual;
	double share, usual_share; /* that function's, in percent */
};

struct op_groups {
	struct op_group *v; /* the largest first */
	size_t n, cap;
	struct op_strings names;
};

/* Fills a zeroed @groups from one column of a result with symbols. @key is that of OP_BY_LABEL. */
op_must_check struct op_error *op_group_entries(const struct op_result *result, uint32_t column,
						enum op_grouping by, const char *key,
						struct op_groups *groups);
void op_groups_deinit(struct op_groups *groups);

#endif

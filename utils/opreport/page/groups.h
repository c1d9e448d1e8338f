/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A group is the samples that none of the page's filters and tracks can tell apart. */
#ifndef OP_UTILS_OPREPORT_PAGE_GROUPS_H
#define OP_UTILS_OPREPORT_PAGE_GROUPS_H

#include "libop/query/calltree.h"

struct op_page_groups {
	struct op_table table;
	struct op_strings names;
	OP_VEC(uint32_t) by_context[OP_SIDES]; /* the group plus 1, or 0 */
};

/* Fills a zeroed @groups from the entries of @result, and of its old side. */
op_must_check struct op_error *op_page_groups_init(struct op_page_groups *groups,
						   const struct op_result *result);
void op_page_groups_deinit(struct op_page_groups *groups);
/* Appends the JSON member "groups". */
void op_page_put_groups(struct op_buffer *b, const struct op_page_groups *groups);

static inline uint32_t op_page_group(const struct op_page_groups *groups, enum op_side side,
				     const struct op_result_entry *entry)
{
	return groups->by_context[side].v[entry->context] - 1;
}

#endif

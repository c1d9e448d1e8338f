/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The load of each group over time, which the timeline and the threads' tracks are drawn from. */
#ifndef OP_UTILS_OPREPORT_PAGE_LOAD_H
#define OP_UTILS_OPREPORT_PAGE_LOAD_H

#include "libop/query/slices.h"
#include "utils/opreport/page/groups.h"

/* Appends the JSON member "load", in the shortest bins that keep it to a few hundred kilobytes. */
op_must_check struct op_error *op_page_put_load(struct op_buffer *b, struct op_slices *slices,
						const struct op_page_groups *groups);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A cell is the samples of one branch, one group and one bin of time: the least that the page sums. */
#ifndef OP_UTILS_OPREPORT_PAGE_CELLS_H
#define OP_UTILS_OPREPORT_PAGE_CELLS_H

#include "utils/opreport/page/groups.h"

/*
 * Appends the JSON members "cells", "first_ms", "step_ms" and "has_waits". The bins are the
 * shortest with which the cells take at most @room bytes. The old side has a single bin.
 */
op_must_check struct op_error *op_page_put_cells(struct op_buffer *b,
						 const struct op_calltree *tree,
						 const struct op_page_groups *groups, size_t room);

#endif

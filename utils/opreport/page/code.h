/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hottest functions' source and instructions, for the HTML report. */
#ifndef OP_UTILS_OPREPORT_PAGE_CODE_H
#define OP_UTILS_OPREPORT_PAGE_CODE_H

#include "libop/base/buffer.h"
#include "libop/query/calltree.h"

/* Appends the JSON member "code". A function whose code cannot be read gets the reason instead. */
op_must_check struct op_error *op_html_put_code(struct op_buffer *b, struct op_calltree *tree);

#endif

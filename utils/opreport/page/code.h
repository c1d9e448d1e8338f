/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Functions' source and instructions, for the page. One whose code cannot be read gets the reason. */
#ifndef OP_UTILS_OPREPORT_PAGE_CODE_H
#define OP_UTILS_OPREPORT_PAGE_CODE_H

#include "libop/base/buffer.h"
#include "libop/query/calltree.h"

/*
 * A number of 40 bits that a function has in every query, by which the page's address and its
 * requests name it. A thread, which has no @symbol, goes by its @name.
 */
uint64_t op_page_function_id(const struct op_symbol *symbol, const char *name);

/* Appends the JSON member "code", with the hot parts of the hottest functions. */
op_must_check struct op_error *op_page_put_hottest_code(struct op_buffer *b,
							struct op_calltree *tree);
/* Appends an object with the whole of one function. Fails with ENODATA if @result has no such. */
op_must_check struct op_error *op_page_put_code(struct op_buffer *b, const struct op_result *result,
						uint64_t id);

#endif

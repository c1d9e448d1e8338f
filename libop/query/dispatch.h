/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The native functions by which a runtime gets from one of its own functions to the next. */
#ifndef OP_QUERY_DISPATCH_H
#define OP_QUERY_DISPATCH_H

#include "libop/query/result.h"

/* Sets bit N of @languages if @symbol is named like such a function of enum op_language N. */
op_must_check struct op_error *op_dispatch_languages(const struct op_symbol *symbol,
						     uint8_t *languages);

#endif

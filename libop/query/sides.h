/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the two sides of a comparison can be compared. */
#ifndef OP_QUERY_SIDES_H
#define OP_QUERY_SIDES_H

#include "libop/query/result.h"
#include "libop/query/selection.h"

/*
 * Refuses @result and its old side if they measure different things. If they are one and the same,
 * or one is a copy of the other, that is an error with OP_WANT_VERDICT, and otherwise a warning.
 */
op_must_check struct op_error *op_check_sides(struct op_result *result,
					      const struct op_selection *spec,
					      const struct op_selection *old_spec);

#endif

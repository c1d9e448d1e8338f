/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides how much of each event a report counts as 1. */
#ifndef OP_QUERY_PERIODS_H
#define OP_QUERY_PERIODS_H

#include "libop/query/result.h"
#include "libop/query/selection.h"

/*
 * Sets, for each event, the weight of one unit in its column, or 0 to report plain counts. The units
 * do not depend on the times or hosts that are selected, so that the parts of a session add up.
 * In a fleet, only the selected hosts are surveyed, so there the units depend on those.
 */
op_must_check struct op_error *op_unit_weights(const struct op_result *result,
					       const struct op_selection *spec, uint64_t *units);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells a real change between two profiles from sampling noise. */
#ifndef OP_QUERY_COMPARE_H
#define OP_QUERY_COMPARE_H

#include "libop/query/result.h"

/* Whether the shares of these two values differ by less than three standard errors. */
bool op_is_noise(const struct op_result *result, size_t column, uint64_t before, uint64_t after);
/**
 * op_find_regressions() - warn of each function that has become more expensive
 * @limit: the percentage points by which its self share may grow
 *
 * Both the share and the absolute cost must have grown by more than noise, because a function's
 * share also grows when others get faster.
 */
op_must_check struct op_error *op_find_regressions(const struct op_result *result, double limit,
						   bool *found);
/*
 * Warns of each event whose total cost has grown by more than @limit percent, and by more than
 * noise. It sets *@found if there is one.
 */
void op_find_total_growth(const struct op_result *result, double limit, bool *found);

#endif

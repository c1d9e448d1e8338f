/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The share of a recording's CPU time that the samples of a query's result stand for. */
#ifndef OP_QUERY_COVERAGE_H
#define OP_QUERY_COVERAGE_H

#include "libop/profile/coverage.h"
#include "libop/query/result.h"

/*
 * It is of all that was read, selected or not, and points into @result. It has no clock if times
 * were selected, since the CPU time is stored less often than the samples.
 */
struct op_coverage op_result_coverage(const struct op_result *result);
/* The error for a result that is empty because none of its CPU time was sampled; or NULL. */
op_must_check struct op_error *op_query_all_unsampled(const struct op_result *result);

#endif

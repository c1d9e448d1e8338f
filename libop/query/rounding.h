/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the samples' weights into the whole numbers that reports print. */
#ifndef OP_QUERY_ROUNDING_H
#define OP_QUERY_ROUNDING_H

#include "libop/query/result.h"

/**
 * op_round_entries() - set the @value of each entry
 * @units: by event, the weight that counts as 1; or 0 to take the sample's plain count
 *
 * An event's values add up to its exact total, rounded to the nearest. Those of each function and
 * each image add up to their exact sum, rounded up or down, in the same way whether or not stacks
 * and times were loaded. Those of each stack are the same whether or not times were. A runtime's
 * function is a sum of stacks, so its values are the same in every view, but only close to exact.
 * Samples that were loaded but not selected take part too, so that a filter changes no figure.
 */
op_must_check struct op_error *op_round_entries(struct op_result *result, const uint64_t *units);

#endif

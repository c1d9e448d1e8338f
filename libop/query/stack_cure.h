/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the cure for truncated stacks, by the code where they end and how they were recorded. */
#ifndef OP_QUERY_STACK_CURE_H
#define OP_QUERY_STACK_CURE_H

#include "libop/query/result.h"

/* The size is above the default of every source, and within its limit. */
#define OP_NOTES_CURE "record with a larger buffer for notes, such as --note-table-size=262144"

/* If enough of @result's stacks are truncated to warn of, returns the commonest reason, else 0. */
enum op_stack_end op_common_truncation(const struct op_result *result);
/* Whether the cure for @end depends on the outermost frames. */
bool op_stack_cure_needs_stacks(enum op_stack_end end);
/*
 * Warns of the stacks of @result that end for the reason @end. The cure is chosen by the entries of
 * @examples, which is @result or a part of its samples, and has stacks if the cure needs them.
 * It may be NULL.
 */
op_must_check struct op_error *op_warn_truncated(struct op_result *result, enum op_stack_end end,
						 const struct op_result *examples);
/* The cure for samples in no known mapping. */
const char *op_unknown_code_cure(const struct op_result *result);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which column a context's samples stand in, and what they are worth there. */
#ifndef OP_QUERY_COLUMNS_H
#define OP_QUERY_COLUMNS_H

#include "libop/query/result.h"

/* Whether the query takes samples of this event; @named if the specification asks for it. */
bool op_event_is_shown(const struct op_result *result, const struct op_event *event, bool named);
/* Refuses a query of wall time that the profile cannot answer. */
op_must_check struct op_error *op_check_wall(struct op_result *result);
/* For each of the profile's events, the weight that is worth 1; 0 if the count is the value. */
void op_find_units(const struct op_result *result, uint64_t *units);
/* Makes the columns of the entries and pairs, and sets their @column. */
op_must_check struct op_error *op_make_columns(struct op_result *result);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Assigns contexts to columns, and defines the unit in which each event is reported. */
#ifndef OP_QUERY_COLUMNS_H
#define OP_QUERY_COLUMNS_H

#include "libop/query/result.h"

/* Whether the query selects this event. @named says that the specification names it. */
bool op_event_is_shown(const struct op_result *result, const struct op_event *event, bool named);
/* Refuses a query of wall time that the profile cannot answer. */
op_must_check struct op_error *op_check_wall(struct op_result *result);
/* Makes the columns of the entries and pairs, and sets their @column. See periods.h for @units. */
op_must_check struct op_error *op_make_columns(struct op_result *result, const uint64_t *units);

#endif

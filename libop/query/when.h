/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parses the points in time that since: and until: take. */
#ifndef OP_QUERY_WHEN_H
#define OP_QUERY_WHEN_H

#include <stdint.h>

#include "libop/base/error.h"

/**
 * op_parse_time() - turn @text into wall-clock nanoseconds, never 0
 * @now: what relative times count from
 * @after: a time of day with no date means its latest occurrence up to @now. If that is not later
 *	than @after, it means the next one instead. May be 0.
 */
op_must_check struct op_error *op_parse_time(const char *text, uint64_t now, uint64_t after,
					     uint64_t *out);
/* Whether all of @text is HH:MM, with or without seconds and a zone. */
bool op_is_time_of_day(const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Times as people write them in since: and until:. */
#ifndef OP_QUERY_WHEN_H
#define OP_QUERY_WHEN_H

#include <stdint.h>

#include "libop/base/error.h"

/**
 * op_parse_time() - turn @text into wall-clock nanoseconds, never 0
 * @now: what relative times count from
 * @after: a bare time of day is the latest one up to @now, or if that is not after @after, the
 *	next one; may be 0
 */
op_must_check struct op_error *op_parse_time(const char *text, uint64_t now, uint64_t after,
					     uint64_t *out);
/* Whether all of @text is HH:MM, with or without seconds and a zone. */
bool op_is_time_of_day(const char *text);

#endif

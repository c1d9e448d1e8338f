/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A figure of a report. */
#ifndef OP_QUERY_VALUE_H
#define OP_QUERY_VALUE_H

#include <stdint.h>

typedef uint64_t op_value;

static inline uint64_t op_value_count(op_value value)
{
	return value;
}

static inline void op_value_add(op_value *sum, op_value more)
{
	*sum += more;
}

static inline double op_value_percent(op_value part, op_value whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif

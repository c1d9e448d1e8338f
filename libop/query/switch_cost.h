/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Recording blocked time makes each context switch slower, and a CPU profile then shows that. */
#ifndef OP_QUERY_SWITCH_COST_H
#define OP_QUERY_SWITCH_COST_H

#include "libop/query/result.h"

/* Warns if many of the selected CPU samples are in switches that were being recorded. */
void op_query_warn_switch_cost(struct op_result *result);

#endif

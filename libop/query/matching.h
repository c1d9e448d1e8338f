/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pairs the functions of a comparison's two sides whose names alone do not do that. */
#ifndef OP_QUERY_MATCHING_H
#define OP_QUERY_MATCHING_H

#include "libop/query/result.h"

/*
 * Sets @match in the symbols of both sides that are a runtime's functions, or have a path or a line
 * in the name that a perf map gave them. Symbols with an equal @match are compared as one function,
 * even if an edit has moved it to another line, or a release to another directory.
 */
op_must_check struct op_error *op_match_sides(struct op_result *result);

#endif

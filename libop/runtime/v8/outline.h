/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The outline of a script's source: where its lines end, and which class each method is in. V8
 * keeps the first only once it has needed them, and the second not at all.
 *
 * Limits: a source of more than OP_V8_SOURCE_MAX characters has an empty outline. One whose
 * brackets do not match, or nest too deeply, has no classes.
 */
#ifndef OP_RUNTIME_V8_OUTLINE_H
#define OP_RUNTIME_V8_OUTLINE_H

#include "libop/runtime/v8/heap.h"

#define OP_V8_SOURCE_MAX (24 << 20)

struct op_v8_outline;

/* Returns a memo, or NULL if the source cannot be read now. */
const struct op_v8_outline *op_v8_outline(struct op_runtime *rt, uint64_t script);
/* The line of a position in the source, or 0. */
uint32_t op_v8_line_at(const struct op_v8_outline *outline, uint32_t position);
/* The name of the class with a member whose parameters start at @position, or NULL. */
const char *op_v8_class_at(const struct op_v8_outline *outline, uint32_t position);

#endif

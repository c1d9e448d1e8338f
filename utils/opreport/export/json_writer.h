/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writing JSON, for the JSON export and for the data in the HTML report. */
#ifndef OP_UTILS_OPREPORT_EXPORT_JSON_WRITER_H
#define OP_UTILS_OPREPORT_EXPORT_JSON_WRITER_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

/* Appends the comma before a member or an element, unless it is the first. */
void op_json_next(struct op_buffer *b);
/* These append an object member, or an array element if @key is NULL. A NULL @text becomes null. */
void op_json_text(struct op_buffer *b, const char *key, const char *text);
void op_json_number(struct op_buffer *b, const char *key, uint64_t number);
void op_json_bool(struct op_buffer *b, const char *key, bool value);
/* Starts an object or an array: @bracket is "{" or "[". The caller closes it. */
void op_json_open(struct op_buffer *b, const char *key, const char *bracket);
/*
 * Appends the members that describe the origin, the events and the health of @result. In a
 * comparison, the member "old" holds the same for the old side.
 */
void op_json_profile(struct op_buffer *b, const struct op_result *result);
/* Returns "program", "library", "kernel", "runtime", "jit", "truncated", "mark" or "unknown". */
const char *op_symbol_kind(const struct op_symbol *symbol);
/* Such as "python", or NULL unless it is a runtime's function. */
const char *op_symbol_language(const struct op_symbol *symbol);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the JSON export and the HTML report's data share. */
#ifndef OP_UTILS_OPREPORT_EXPORT_JSON_WRITER_H
#define OP_UTILS_OPREPORT_EXPORT_JSON_WRITER_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

/* The comma before a member or an element, unless it is the first. */
void op_json_next(struct op_buffer *b);
/* A NULL @text is null. With a NULL @key, an element. */
void op_json_text(struct op_buffer *b, const char *key, const char *text);
void op_json_number(struct op_buffer *b, const char *key, uint64_t number);
/* @bracket is "{" or "[". */
void op_json_open(struct op_buffer *b, const char *key, const char *bracket);
/* The members that say where @result is from, what its events are, and how sound it is. */
void op_json_profile(struct op_buffer *b, const struct op_result *result);
/* "program", "library", "kernel", "jit", "truncated", "mark" or "unknown". */
const char *op_symbol_kind(const struct op_symbol *symbol);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pieces that OProfile's text layouts share. */
#ifndef OP_UTILS_COMMON_LAYOUT_H
#define OP_UTILS_COMMON_LAYOUT_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

/* The lines that name the CPU, the events and the columns, each after @prefix. */
void op_put_header(struct op_buffer *b, const struct op_result *result, const char *prefix);
/* Seven characters. */
void op_put_percent(struct op_buffer *b, double percent);
/* As op_put_percent(), with a sign. */
void op_put_change(struct op_buffer *b, double percent);
/* A process, a thread or a CPU: its number, or "all". */
void op_put_id(struct op_buffer *b, uint32_t id);
/* Local time with its zone, as since: takes it; "-" for 0. */
void op_put_time(struct op_buffer *b, uint64_t time);
/* The first column that has the same event as @column. */
size_t op_first_column_of_event(const struct op_result *result, size_t column);
/* Pads what was added since @start to @width characters, with at least one blank. */
void op_put_padding(struct op_buffer *b, size_t start, size_t width);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pieces of OProfile's text and XML layouts that several commands have in common. */
#ifndef OP_UTILS_COMMON_LAYOUT_H
#define OP_UTILS_COMMON_LAYOUT_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

/* Appends the header lines that name the CPU, the events and the columns, each after @prefix. */
void op_put_header(struct op_buffer *b, const struct op_result *result, const char *prefix);
/* Appends @part as a percentage of @whole, seven characters wide and without a percent sign. */
void op_put_percent(struct op_buffer *b, uint64_t part, uint64_t whole);
/* Appends @percent in the same form, but with a leading + or -. */
void op_put_change(struct op_buffer *b, double percent);
/* Appends the ID of a process, thread or CPU between two texts. OP_NONE is written as "all". */
void op_put_id(struct op_buffer *b, const char *before, uint32_t id, const char *after);
/* Appends @time, in nanoseconds since the epoch, as a local time that since: accepts; 0 is "-". */
void op_put_time(struct op_buffer *b, uint64_t time);
/* Pads the text from offset @start on to @width characters, with at least one space. */
void op_put_padding(struct op_buffer *b, size_t start, size_t width);
/* Appends ` NAME="VALUE"`, with the value in printable form and XML's special characters escaped. */
void op_put_attribute(struct op_buffer *b, const char *name, const char *value);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a report goes: standard output, or a file that appears whole or not at all. */
#ifndef OP_UTILS_COMMON_OUTPUT_H
#define OP_UTILS_COMMON_OUTPUT_H

#include "libop/base/buffer.h"

struct op_output {
	FILE *file; /* writers need not check it: op_output_finish() does */
	char *path, *temporary;
};

/* A NULL @path, or "-", is standard output. */
op_must_check struct op_error *op_output_open(struct op_output *output, const char *path);
/* Consumes @err, the writer's own outcome, and keeps the file only if that is NULL. */
op_must_check struct op_error *op_output_finish(struct op_output *output, struct op_error *err);

/* Writes @buffer and empties it. */
op_must_check struct op_error *op_write_buffer(FILE *out, struct op_buffer *buffer);

#endif

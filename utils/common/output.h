/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The destination of a report: standard output, or a file that is replaced atomically. */
#ifndef OP_UTILS_COMMON_OUTPUT_H
#define OP_UTILS_COMMON_OUTPUT_H

#include "libop/base/buffer.h"

struct op_output {
	FILE *file; /* op_output_finish() checks it for write errors, so writers need not */
	char *path, *temporary;
};

/* Opens @path for writing. NULL and "-" mean standard output. */
op_must_check struct op_error *op_output_open(struct op_output *output, const char *path);
/*
 * Closes @output. @err is the result of writing the report: the file is put in place only if it is
 * NULL. Returns @err, or else any error from writing or closing.
 */
op_must_check struct op_error *op_output_finish(struct op_output *output, struct op_error *err);

/* Writes @buffer to @out and empties it. */
op_must_check struct op_error *op_write_buffer(FILE *out, struct op_buffer *buffer);

#endif

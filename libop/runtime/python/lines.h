/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes a code object's table of lines, which has had three formats. Any bytes are safe. */
#ifndef OP_RUNTIME_PYTHON_LINES_H
#define OP_RUNTIME_PYTHON_LINES_H

#include "libop/base/reader.h"

/* The bytecode from the previous row's end up to byte @end is of @line, or of none if that is 0. */
struct op_python_line {
	uint32_t end, line;
};

/* Returns the number of rows. @rows may be NULL, to count them. */
size_t op_python_lines(uint32_t minor, struct op_reader table, uint32_t first_line,
		       struct op_python_line *rows);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names a frame from its code object, which is read once.
 *
 * Limits: a table of lines of more than 256 KB is not read, so that function has no lines.
 */
#ifndef OP_RUNTIME_PYTHON_CODE_H
#define OP_RUNTIME_PYTHON_CODE_H

#include "libop/runtime/python/recipe.h"
#include "libop/runtime/reader.h"

/*
 * Adds @frame to the stack. If its code object is no longer there, it is named from @fields, without
 * a line; or is unknown, if that is NULL.
 */
void op_python_add_frame(struct op_runtime *runtime, uint32_t host,
			 const struct op_python_frame *frame,
			 const struct op_python_code_fields *fields);

#endif

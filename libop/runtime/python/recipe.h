/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The recipes for CPython. That for a stack puts out its frames from the innermost. Among them are
 * marks of two words, whose first is 0.
 */
#ifndef OP_RUNTIME_PYTHON_RECIPE_H
#define OP_RUNTIME_PYTHON_RECIPE_H

#include "libop/runtime/python/layout.h"
#include "module/uapi.h"

struct op_python_frame {
	uint64_t code, position, check;
};

/* A frame that is no function's is followed by this word, and by what its check word was made of. */
#define OP_PYTHON_FIELDS 1

struct op_python_code_fields {
	uint64_t file, first_line, lines, name_sum, name;
};

/* A string's hash may never be computed, so the sum takes in its first eight characters too. */
static inline uint64_t op_python_name_sum(uint64_t hash, uint64_t start)
{
	return hash * OP_RECIPE_MIX + start;
}

/*
 * The second word of a mark. Any other value is an address in the native frame of the call of the
 * interpreter's loop that ran the frames since the last mark. Before 3.11 each has a call of its own.
 */
enum op_python_mark {
	OP_PYTHON_END = 0,
	OP_PYTHON_TORN = 1, /* the frames since the last mark were being linked, and may be stale */
	OP_PYTHON_CYCLE = 2,
};

void op_python_stack_recipe(const struct op_python_layout *layout, uint64_t bias,
			    struct op_recipe *recipe);
/* It puts out the check word of a code object with these @fields, as the other recipe does. */
void op_python_check_recipe(const struct op_python_layout *layout,
			    const struct op_python_code_fields *fields, struct op_recipe *recipe);

#endif

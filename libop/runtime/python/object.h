/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks the types of objects, and reads strings. */
#ifndef OP_RUNTIME_PYTHON_OBJECT_H
#define OP_RUNTIME_PYTHON_OBJECT_H

#include "libop/runtime/python/layout.h"
#include "libop/runtime/reader.h"

enum op_python_type {
	OP_PYTHON_CODE,
	OP_PYTHON_STR,
	OP_PYTHON_BYTES,
	OP_PYTHON_TYPES
};

struct op_python_state {
	uint64_t types[OP_PYTHON_TYPES]; /* their addresses, once known */
};

bool op_python_is(struct op_runtime *runtime, uint64_t object, enum op_python_type type);

/* The bits of a string's state, after those that say whether it is interned. */
enum {
	OP_PYTHON_WIDTH = 7, /* of a character, in bytes */
	OP_PYTHON_IS_COMPACT = 1 << 3,
	OP_PYTHON_IS_ASCII = 1 << 4,
};

static inline int32_t op_python_state_shift(const struct op_python_layout *layout)
{
	return layout->is_free_threaded && layout->minor >= 14 ? 8 : 2;
}

/* A string that is not ASCII has room for a copy in UTF-8, and until 3.12 for one in wchar_t. */
static inline int32_t op_python_wide_header(const struct op_python_layout *layout)
{
	return layout->minor >= 12 ? 16 : 24;
}

#define OP_PYTHON_STR_SIZE (OP_RUNTIME_NAME_MAX + 1)

/* Gives a str in UTF-8, cut to fit. The bytes of a path that is no UTF-8 are given as they were. */
bool op_python_str(struct op_runtime *runtime, uint64_t address, char to[OP_PYTHON_STR_SIZE]);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pool of strings in which equal text has one address. A zeroed pool is empty. */
#ifndef OP_BASE_STRINGS_H
#define OP_BASE_STRINGS_H

#include <stddef.h>

#include "libop/base/map.h"

struct op_strings {
	struct op_map by_hash;
	struct op_strings_chunk *chunks;
	size_t bytes;
};

/* Both return the pool's copy, which lasts as long as the pool, or NULL if there is no memory. */
const char *op_strings_add_n(struct op_strings *pool, const char *text, size_t length);
const char *op_strings_add(struct op_strings *pool, const char *text);
void op_strings_deinit(struct op_strings *pool);

#endif

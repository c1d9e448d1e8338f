/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images of anonymous code, named from the files that JIT compilers write for perf. */
#ifndef OP_IMAGE_ANONYMOUS_H
#define OP_IMAGE_ANONYMOUS_H

#include <stddef.h>

#include "libop/image/image.h"

struct op_jits;

/* At most @max_watched processes at a time get names. Each takes up to three descriptors. */
op_must_check struct op_error *op_jits_create(const struct op_notices *notices, size_t max_watched,
					      struct op_jits **out);
void op_jits_destroy(struct op_jits *jits);
/* Forgets the processes that no image refers to. */
void op_jits_trim(struct op_jits *jits);

/* A compiler announces its jitdump file by mapping it. */
void op_jits_add_dump(struct op_jits *jits, const struct op_map_desc *map);

#endif

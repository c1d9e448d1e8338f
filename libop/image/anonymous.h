/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images of anonymous code, named from the files that JIT compilers write for perf. */
#ifndef OP_IMAGE_ANONYMOUS_H
#define OP_IMAGE_ANONYMOUS_H

#include <stddef.h>

#include "libop/image/image.h"

struct op_jits;

/* At most @most processes at a time get names; each takes up to three descriptors. */
op_must_check struct op_error *op_jits_create(const struct op_notices *notices, size_t most,
					      struct op_jits **out);
void op_jits_destroy(struct op_jits *jits);
void op_jits_trim(struct op_jits *jits);

/* A compiler announces its jitdump file by mapping it. */
bool op_is_jitdump(const char *path);
void op_jits_add_dump(struct op_jits *jits, const struct op_map_desc *map);

op_must_check struct op_error *op_jit_create(struct op_jits *jits, uint32_t tgid, uint32_t tid,
					     struct op_image **out);

#endif

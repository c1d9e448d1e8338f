/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells which language's runtime some code belongs to, so that advice can name its options. */
#ifndef OP_QUERY_RUNTIME_H
#define OP_QUERY_RUNTIME_H

#include "libop/profile/profile.h"

enum op_jit_maker {
	OP_RUNTIME_UNKNOWN,
	OP_RUNTIME_JVM,
	OP_RUNTIME_PYTHON,
	OP_RUNTIME_NODE,
};

/* The runtime that generated the code of @image, which is of the kind OP_IMAGE_JIT. */
enum op_jit_maker op_runtime_of_jit(const struct op_profile *profile, uint32_t image);
/* Whether the functions of that runtime were read from some process of the profile. */
bool op_runtime_was_read(const struct op_profile *profile, enum op_jit_maker runtime);
/* Whether the Go toolchain linked @image. */
bool op_is_go_image(const struct op_profile_image *image);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The image of one language: its functions, numbered as they are met. All processes share it. The
 * collecting thread adds to it, and the writer thread reads it with op_image_function().
 */
#ifndef OP_RUNTIME_FUNCTIONS_H
#define OP_RUNTIME_FUNCTIONS_H

#include "libop/image/image.h"
#include "libop/profile/language.h"

/* Returns NULL if there is no memory. */
struct op_image *op_functions_create(enum op_language language);
/* Returns the function's number, or 0 if there is no memory. */
uint32_t op_functions_add(struct op_image *image, const char *name, const char *file,
			  uint32_t line);
size_t op_functions_bytes(const struct op_image *image);

#endif

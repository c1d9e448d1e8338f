/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An image of kernel code: the kernel, a module, or one generated function. */
#ifndef OP_KERNEL_IMAGE_H
#define OP_KERNEL_IMAGE_H

#include "libop/image/ops.h"
#include "libop/kernel/symbols.h"

struct op_kimage {
	struct op_image image;
	uint64_t start;
	struct op_ksyms symbols;
	char instance[64];
	char name[];
};

/* @load tells one load of a module from another; 0 for the rest. NULL if there is no memory. */
struct op_kimage *op_kimage_create(enum op_image_kind kind, const char *name, uint64_t start,
				   uint64_t load);
/* Takes the build ID from a file of notes in /sys. */
void op_kimage_read_id(struct op_kimage *kimage, const char *path);
void op_kernel_instance(char *to, size_t size, uint64_t load);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An image of kernel code: the kernel, a module, or one generated function. */
#ifndef OP_KERNEL_IMAGE_H
#define OP_KERNEL_IMAGE_H

#include "libop/image/ops.h"
#include "libop/kernel/kallsyms.h"
#include "libop/kernel/symbols.h"

struct op_kimage {
	struct op_image image;
	uint64_t start; /* the address of offset 0 */
	struct op_ksyms symbols;
	char instance[64]; /* from op_kernel_instance() */
	char name[];
};

/*
 * @load distinguishes the loads of one module, and is 0 for other images. Returns NULL if there is
 * no memory.
 */
struct op_kimage *op_kimage_create(enum op_image_kind kind, const char *name, uint64_t start,
				   uint64_t load);
/* Sets the build ID from a file of ELF notes in /sys. */
void op_kimage_read_id(struct op_kimage *kimage, const char *path);
/* Reads the kernel's own functions from @list, in which _stext is at @text. */
void op_kimage_read_core(struct op_kimage *core, struct op_kallsyms *list, uint64_t text);
/* Writes a string that identifies this boot and, unless @load is 0, one load of a module. */
void op_kernel_instance(char *to, size_t size, uint64_t load);

#endif

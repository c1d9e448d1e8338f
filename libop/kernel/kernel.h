/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Maps addresses in the running kernel to images. Only the writer thread may use this. Symbols
 * are read from /proc when they are first needed.
 */
#ifndef OP_KERNEL_KERNEL_H
#define OP_KERNEL_KERNEL_H

#include "libop/image/image.h"

struct op_kernel;
struct op_kimage;

/* A record that says that kernel code was loaded or unloaded. */
struct op_kernel_code {
	uint64_t start, size;
	const char *name;
	bool is_module; /* otherwise it is one function: a BPF program or a trampoline */
	bool gone; /* it was unloaded */
	uint64_t time; /* monotonic */
};

op_must_check struct op_error *op_kernel_create(const struct op_notices *notices,
						struct op_kernel **out);
void op_kernel_destroy(struct op_kernel *kernel);

/* The kernel of an imported recording. It has only the code that it is told of. */
op_must_check struct op_error *op_kernel_create_recorded(struct op_kernel **out);
/* Takes over @image, which is the kernel itself or a module, with @size bytes of code. */
op_must_check struct op_error *op_kernel_add_recorded(struct op_kernel *kernel,
						      struct op_kimage *image, uint64_t size);

/*
 * Applies a load or unload record. These calls and look-ups must come in time order. Some sources
 * have no such records for modules.
 */
op_must_check struct op_error *op_kernel_note(struct op_kernel *kernel,
					      const struct op_kernel_code *code);

/**
 * op_kernel_find() - the image that held @address at @time (monotonic)
 *
 * Return: an image that @kernel holds until the next call, on which op_image_ident() and
 * op_image_function() work. It is never NULL: an unknown address gets the image of kind
 * OP_IMAGE_KERNEL_HIDDEN.
 */
struct op_image *op_kernel_find(struct op_kernel *kernel, uint64_t address, uint64_t time,
				uint64_t *offset);

/*
 * The address at @index in a kernel @chain of @n words. It is 0 for a word that is no frame, such as
 * a marked link register that does not hold the caller; see OP_KERNEL_LINK().
 */
uint64_t op_kernel_frame(struct op_kernel *kernel, const uint64_t *chain, uint32_t n,
			 uint32_t index, uint64_t time);

/*
 * Whether a task's kernel stack can begin in the function at @address; true if that is unknown.
 * op_kernel_find() must have been called before.
 */
bool op_kernel_is_entry(const struct op_kernel *kernel, uint64_t address);

/**
 * op_kernel_locate() - where offset 0 of a recorded kernel image is in the running kernel
 *
 * Report commands use this. It fails with ESTALE after a reboot, or if the module or program has
 * been unloaded or reloaded, and with EPERM if addresses are hidden.
 */
op_must_check struct op_error *op_kernel_locate(const struct op_ident *ident, uint64_t *address);

#endif

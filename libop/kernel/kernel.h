/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running kernel's code, as images. For the counting thread alone; reads /proc lazily. */
#ifndef OP_KERNEL_KERNEL_H
#define OP_KERNEL_KERNEL_H

#include "libop/image/image.h"

struct op_kernel;

/* Kernel code coming or going. */
struct op_kernel_code {
	uint64_t start, size;
	const char *name;
	bool is_module; /* else a BPF program or a trampoline, which is one function */
	bool gone;
	uint64_t time; /* monotonic */
};

op_must_check struct op_error *op_kernel_create(const struct op_notices *notices,
						struct op_kernel **out);
void op_kernel_destroy(struct op_kernel *kernel);

/* Notes and look-ups come in time order. Some sources have no notes for modules. */
op_must_check struct op_error *op_kernel_note(struct op_kernel *kernel,
					      const struct op_kernel_code *code);

/**
 * op_kernel_find() - the image that held @address at @time (monotonic)
 *
 * Return: an image that @kernel holds until the next call, on which op_image_ident() and
 * op_image_function() work. Never NULL: what cannot be placed is in the hidden image.
 */
struct op_image *op_kernel_find(struct op_kernel *kernel, uint64_t address, uint64_t time,
				uint64_t *offset);

/*
 * Whether a task's kernel stack can begin in the function at @address; true if that is unknown.
 * Only after op_kernel_find().
 */
bool op_kernel_is_entry(const struct op_kernel *kernel, uint64_t address);

/**
 * op_kernel_locate() - where offset 0 of a recorded kernel image is in the running kernel
 *
 * For report commands. Fails with ESTALE after a reboot, or if the module or program has gone or
 * been loaded again, and with EPERM if addresses are hidden.
 */
op_must_check struct op_error *op_kernel_locate(const struct op_ident *ident, uint64_t *address);

#endif

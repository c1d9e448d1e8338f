/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The few types of the running kernel that a BPF object's relocations name. libbpf takes 30 ms to
 * read and search all of the kernel's, so these are picked out once for each boot.
 */
#ifndef OP_BPF_KERNEL_TYPES_H
#define OP_BPF_KERNEL_TYPES_H

#include <bpf/btf.h>

#include "libop/base/buffer.h"

#define OP_KERNEL_BTF "/sys/kernel/btf/vmlinux"

/*
 * Appends raw BTF with each structure of @kernel that @program has too, and with all that those
 * embed. Every pointer in it is to void, which relocations accept. Returns false without memory.
 */
bool op_btf_pick_shared(const struct btf *kernel, const struct btf *program, struct op_buffer *to);

/* Writes that BTF for the running kernel to @fd. It is cached under the object's @name. */
op_must_check struct op_error *op_kernel_types_write(const char *name, const struct btf *program,
						     int fd);

#endif

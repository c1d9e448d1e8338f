/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the running kernel's memory from /proc/kcore, an ELF core file that cannot be mapped. */
#ifndef OP_KERNEL_KCORE_H
#define OP_KERNEL_KCORE_H

#include "libop/elf/elf.h"

#define OP_KCORE_PATH "/proc/kcore"

/* Opens the core file at @path. On success, op_elf_close() must follow. */
op_must_check struct op_error *op_kcore_open(struct op_elf *kcore, const char *path);
/* Reads exactly that range, with no read-ahead. */
op_must_check struct op_error *op_kcore_read(const struct op_elf *kcore, uint64_t address, void *to,
					     size_t size);

#endif

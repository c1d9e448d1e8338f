/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wraps code that is in no file, such as JIT code, in a small ELF file that objdump can read. */
#ifndef OP_DISASM_ELF_WRAPPER_H
#define OP_DISASM_ELF_WRAPPER_H

#include "libop/disasm/code.h"

/* The file's name for a program that gets it as OP_PASSED_FD. */
#define OP_WRAPPED_PATH "/proc/self/fd/3"

/**
 * op_wrap_code() - write @bytes at their address, with @labels as symbols
 * @name: the symbol to give the function
 * @fd: receives the file. It has no name, so nobody else can open it and it cannot be left behind.
 */
op_must_check struct op_error *op_wrap_code(const struct op_bytes *bytes, const char *name,
					    const struct op_label *labels, size_t n_labels,
					    int *fd);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wraps code that is in no file, such as JIT code, in a small ELF file that objdump can read. */
#ifndef OP_DISASM_ELF_WRAPPER_H
#define OP_DISASM_ELF_WRAPPER_H

#include "libop/disasm/listing.h"

/**
 * op_wrap_listing() - write the listing's bytes at their address, with its labels as symbols
 * @name: the symbol to give the function
 * @fd: receives the file. It has no name, so nobody else can open it and it cannot be left behind.
 */
op_must_check struct op_error *op_wrap_listing(const struct op_listing *listing, const char *name,
					       int *fd);

#endif

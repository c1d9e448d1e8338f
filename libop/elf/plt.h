/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names for PLT stubs. Each linker has its own order and form of stubs, so every stub is decoded
 * to find the GOT slot that it jumps through, and the relocation of that slot names its target.
 *
 * Limits: at most OP_PLT_STUBS_MAX stubs are read, and those of dynamic.h apply.
 */
#ifndef OP_ELF_PLT_H
#define OP_ELF_PLT_H

#include "libop/elf/symbols.h"

#define OP_PLT_STUBS_MAX (1 << 18)

/* Adds a symbol for each stub of @elf whose target is known. */
op_must_check struct op_error *op_symbols_read_stubs(struct op_symbols *symbols,
						     const struct op_elf *elf);

#endif

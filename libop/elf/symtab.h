/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The readers of the tables that name functions. */
#ifndef OP_ELF_SYMTAB_H
#define OP_ELF_SYMTAB_H

#include "libop/elf/symbols.h"

/* An ELF symbol table and its names. Empty if the file has none. */
struct op_symtab {
	struct op_span entries, names;
};

struct op_symtab op_symtab_of_type(const struct op_elf *elf, uint32_t type);
/* Reads entry @index; false past the end. */
bool op_symtab_get(const struct op_elf *elf, const struct op_symtab *table,
		   struct op_window *window, uint64_t index, GElf_Sym *out);

op_must_check struct op_error *op_symbols_read_table(struct op_symbols *symbols,
						     const struct op_elf *elf,
						     const struct op_symtab *table);
/* The stubs through which @elf calls other images. */
op_must_check struct op_error *op_symbols_read_stubs(struct op_symbols *symbols,
						     const struct op_elf *elf);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The reader of ELF symbol tables, .symtab and .dynsym.
 *
 * Limits: entries are read through a fixed buffer, and those beyond OP_SYMTAB_ENTRIES_MAX are
 * ignored. A string table of more than OP_SYMTAB_STRINGS_MAX bytes is never loaded whole.
 */
#ifndef OP_ELF_SYMTAB_H
#define OP_ELF_SYMTAB_H

#include "libop/elf/elf.h"

enum {
	OP_SYMTAB_ENTRIES_MAX = 32 << 20,
	OP_SYMTAB_STRINGS_MAX = 1 << 30,
};

struct op_symtab {
	const struct op_elf *elf;
	struct op_span entries, names;
	uint64_t count; /* 0 if the file has no such table */
	char *strings; /* the contents of @names, once op_symtab_name() has loaded them */
	struct op_window window;
};

/* @type is SHT_SYMTAB or SHT_DYNSYM. The latter is found even in a file without sections. */
void op_symtab_init(struct op_symtab *table, const struct op_elf *elf, uint32_t type);
/* Needed only after op_symtab_name(). */
void op_symtab_deinit(struct op_symtab *table);
/* Reads entry @index, widened if the file is 32-bit. Returns false past the end. */
bool op_symtab_get(struct op_symtab *table, uint64_t index, Elf64_Sym *out);
/* Returns a name that lasts as long as @table, or NULL if the symbol has none. */
const char *op_symtab_name(struct op_symtab *table, const Elf64_Sym *symbol);

#endif

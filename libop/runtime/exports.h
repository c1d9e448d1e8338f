/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file of a runtime, while its layout is being read: its exported symbols, and their bytes. */
#ifndef OP_RUNTIME_EXPORTS_H
#define OP_RUNTIME_EXPORTS_H

#include "libop/elf/symtab.h"

struct op_exports {
	const char *path;
	const struct op_elf *elf; /* of this machine's kind, with its sections read */
	struct op_symtab symbols; /* .dynsym */
	struct op_span hash; /* its GNU hash table */
};

/* Finds a symbol that the file defines, by its hash table. */
bool op_exports_find(struct op_exports *file, const char *name, Elf64_Sym *out);
/* Returns its link-time address, or 0. */
uint64_t op_exports_address(struct op_exports *file, const char *name);
/* Reads the file's bytes at a link-time address, without relocations. Those of .bss are 0. */
bool op_exports_read(struct op_exports *file, uint64_t address, void *to, size_t size);

void op_exports_init(struct op_exports *file, const struct op_elf *elf, const char *path);
void op_exports_deinit(struct op_exports *file);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file's DWARF, unpacked and relocated for libdw. */
#ifndef OP_ELF_DWARF_FILE_H
#define OP_ELF_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "libop/elf/elf.h"

/* All zero is closed. */
struct op_dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
	OP_VEC(void *) unpacked;
};

/* Deinit either way. */
op_must_check struct op_error *op_dwarf_file_init(struct op_dwarf_file *file,
						  const struct op_elf *elf);
void op_dwarf_file_deinit(struct op_dwarf_file *file);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens a file's DWARF with libdw, after decompressing and relocating the sections that are needed.
 *
 * Limits: a section may decompress to 200 times its size plus 1 MB, and to at most 4 GB.
 */
#ifndef OP_ELF_DWARF_FILE_H
#define OP_ELF_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "libop/elf/elf.h"

/* All zero is closed. */
struct op_dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
	OP_VEC(void *) inflated; /* the contents of compressed sections, which @elf points to */
};

/* @elf must have its sections read. Call op_dwarf_file_deinit() even on failure. */
op_must_check struct op_error *op_dwarf_file_init(struct op_dwarf_file *file,
						  const struct op_elf *elf);
void op_dwarf_file_deinit(struct op_dwarf_file *file);

#endif

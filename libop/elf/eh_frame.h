/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the unwind entry (FDE) that covers an address, in .eh_frame and then in .debug_frame.
 * Only that entry is read. Addresses are link-time ones. One thread at a time.
 */
#ifndef OP_ELF_EH_FRAME_H
#define OP_ELF_EH_FRAME_H

#include <elfutils/libdw.h>

#include "libop/elf/extent.h"

struct op_fdes;

/* The pointers last until the next call. */
struct op_fde {
	uint64_t start, size;
	const Dwarf_CIE *cie;
	const uint8_t *instructions;
	size_t instructions_size;
};

enum {
	OP_CIE_MAX = 256, /* the longest entries that are read, in bytes */
	OP_FDE_MAX = 256 << 10,
};

/* @elf is not used afterwards; @file is. NULL, which the rest accept, if there are no entries. */
struct op_fdes *op_fdes_open(Elf *elf, struct op_file_reader file);
void op_fdes_close(struct op_fdes *fdes);
bool op_fdes_find(struct op_fdes *fdes, uint64_t vaddr, struct op_fde *out);
/* The bounds of the entry that covers @vaddr; if none does, false and those of the gap. */
bool op_fdes_bounds(struct op_fdes *fdes, uint64_t vaddr, uint64_t *start, uint64_t *end);
/* The memory held now. */
size_t op_fdes_bytes(const struct op_fdes *fdes);

#endif

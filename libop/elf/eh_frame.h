/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the FDE that covers an address, in .eh_frame and then in .debug_frame, and reads only
 * that FDE and its CIE. Addresses are link-time ones. One thread may use a handle at a time.
 *
 * Limits: the file must be little-endian and not relocatable. What exceeds the sizes below is
 * treated as absent.
 */
#ifndef OP_ELF_EH_FRAME_H
#define OP_ELF_EH_FRAME_H

#include <elfutils/libdw.h>

#include "libop/elf/extent.h"

struct op_fdes;

/* The pointers are valid until the next call on the same handle. */
struct op_fde {
	uint64_t start, size;
	const Dwarf_CIE *cie;
	const uint8_t *instructions;
	size_t instructions_size;
};

enum {
	OP_CIE_MAX = 256, /* bytes */
	OP_FDE_MAX = 256 << 10, /* bytes */
	OP_FDE_TABLE_MAX = 1 << 24, /* rows of the search table in .eh_frame_hdr */
	OP_FDE_TABLE_KEPT = 2 << 20, /* bytes of that table that stay in memory at a time */
	OP_FDE_SCAN_MAX = 1 << 20, /* CIEs and FDEs in a section that has no search table */
	OP_FDE_INFLATED_MAX = 16 << 20, /* bytes of a compressed section, in either form */
	OP_FDE_REGISTERS_MAX = 256, /* DWARF register numbers */
	OP_FDE_STATES_MAX = 256, /* nested uses of DW_CFA_remember_state */
};

/*
 * The handle reads through @file, and does not keep @elf. Returns NULL if the file has no FDEs;
 * the other functions accept that.
 */
struct op_fdes *op_fdes_open(const struct op_elf *elf, struct op_file_reader file);
/* The same for an .eh_frame in memory, which would lie at @vaddr. It takes over @bytes. */
struct op_fdes *op_fdes_in_memory(uint8_t *bytes, size_t size, uint64_t vaddr, unsigned int word);
void op_fdes_close(struct op_fdes *fdes);
bool op_fdes_find(struct op_fdes *fdes, uint64_t vaddr, struct op_fde *out);
/* Gives the bounds of the FDE that covers @vaddr. If none does, returns false and the gap's. */
bool op_fdes_bounds(struct op_fdes *fdes, uint64_t vaddr, uint64_t *start, uint64_t *end);
/*
 * Whether the instructions of @fde and its CIE are well formed and within the limits. libdw
 * must see no others: it allocates an array up to the highest register that they name, and copies
 * it for each remembered state, so a few bytes can ask for gigabytes.
 */
bool op_fde_is_valid(const struct op_fde *fde);
/* A bit for each of the first 64 DWARF registers that @fde saves in its frame at any point. */
uint64_t op_fde_saved_columns(const struct op_fde *fde);
/* How much memory the handle holds, with all of the search table that it may come to keep. */
size_t op_fdes_bytes(const struct op_fdes *fdes);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the Go runtime's moduledata, which has the addresses that pclntab's offsets count from.
 * A stripped program has no symbol for it, so it is recognised by its pointers to the table.
 *
 * Limits: nothing is allocated, OP_GO_SEARCH_MAX bytes of a section are searched, and the dynamic
 * relocations are read at most twice.
 */
#ifndef OP_ELF_GO_MODULE_H
#define OP_ELF_GO_MODULE_H

#include "libop/elf/extent.h"

enum {
	OP_GO_SEARCH_MAX = 64 << 20,
	OP_GO_MODULE_WORDS = 48,
};

/* The first words of moduledata, as they are in a program that is loaded at its link address. */
struct op_go_module {
	uint64_t words[OP_GO_MODULE_WORDS];
};

/* Indexes of words. Later fields move between releases. */
enum {
	OP_GO_MODULE_NAMES = 1, /* funcnametab */
	OP_GO_MODULE_MIN_PC = 20,
	OP_GO_MODULE_TEXT = 22,
	OP_GO_MODULE_FUNCDATA_1_18 = 38, /* gofunc */
	OP_GO_MODULE_FUNCDATA_1_20 = 40,
};

/* Finds the moduledata of the pclntab whose header and names are at these link-time addresses. */
bool op_go_module_find(const struct op_elf *elf, struct op_file_reader file, uint64_t header,
		       uint64_t names, struct op_go_module *out);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table of functions that every Go program carries for its own runtime, stripped or not.
 * Knows the layouts from Go 1.16 on. Addresses are link-time ones. One thread at a time.
 */
#ifndef OP_ELF_PCLNTAB_H
#define OP_ELF_PCLNTAB_H

#include "libop/elf/extent.h"

struct op_pclntab;

enum {
	OP_GO_NAME_MAX = 1024
};

struct op_go_function {
	uint64_t start, size;
	const char *name; /* lasts until the next call */
	bool is_outermost; /* the runtime's own tracebacks end here */
	bool switches_stack; /* it writes the stack pointer in ways that the table does not show */
	uint32_t depths; /* for op_pclntab_depth() */
};

/* @elf is not used afterwards; @file is. NULL, which the rest accept, if there is no table. */
struct op_pclntab *op_pclntab_open(Elf *elf, struct op_file_reader file);
void op_pclntab_close(struct op_pclntab *table);
/* Of all its functions together. */
bool op_pclntab_bounds(const struct op_pclntab *table, uint64_t *start, uint64_t *end);
bool op_pclntab_find(struct op_pclntab *table, uint64_t vaddr, struct op_go_function *out);
/* The bytes between the stack pointer and the return address at @vaddr. */
bool op_pclntab_depth(const struct op_pclntab *table, const struct op_go_function *function,
		      uint64_t vaddr, uint32_t *depth);

#endif

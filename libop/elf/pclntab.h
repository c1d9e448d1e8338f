/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads pclntab, the table of functions that every Go program carries for its runtime, even when
 * stripped. It knows the layouts from Go 1.16 on. Addresses are link-time ones. One thread may use
 * a handle at a time.
 *
 * Limits: the table is searched in the file, and only the handle is allocated. Names and a
 * function's tables are truncated to the sizes below.
 */
#ifndef OP_ELF_PCLNTAB_H
#define OP_ELF_PCLNTAB_H

#include "libop/elf/extent.h"
#include "libop/elf/lines.h"

struct op_pclntab;

enum {
	OP_GO_NAME_MAX = 1024,
	OP_GO_PCSP_MAX = 4096, /* bytes of one function's table of stack depths */
	OP_GO_PCDATA_MAX = 1 << 20, /* bytes of its table of files, of lines, or of inlined calls */
};

struct op_go_function {
	uint64_t start, size;
	const char *name; /* valid until the next call; "" if the function's record is damaged */
	bool is_outermost; /* the runtime's own tracebacks end here */
	bool switches_stack; /* it writes the stack pointer in ways that the table does not show */
	uint32_t pcsp; /* where its table of stack depths is, for op_pclntab_depth() */
};

/*
 * Returns a handle to free(), which reads through @file and does not keep @elf. Returns NULL if
 * the file has no table; the other functions accept that.
 */
struct op_pclntab *op_pclntab_open(const struct op_elf *elf, struct op_file_reader file);
/* The range of addresses that its functions cover together. */
bool op_pclntab_bounds(const struct op_pclntab *table, uint64_t *start, uint64_t *end);
bool op_pclntab_find(struct op_pclntab *table, uint64_t vaddr, struct op_go_function *out);
/* The same for the function at @index, in the order of addresses. */
bool op_pclntab_at(struct op_pclntab *table, uint64_t index, struct op_go_function *out);
/* The bytes between the stack pointer and the return address at @vaddr. */
bool op_pclntab_depth(const struct op_pclntab *table, const struct op_go_function *function,
		      uint64_t vaddr, uint32_t *depth);
/* The depth after the prologue, or UINT32_MAX if there is none. Assembly code may go deeper. */
uint32_t op_pclntab_frame_size(const struct op_pclntab *table,
			       const struct op_go_function *function);

/* Finds the records of inlined calls, which lie outside the table. They need Go 1.18 or later. */
void op_pclntab_find_inlines(struct op_pclntab *table, const struct op_elf *elf);
/*
 * As op_binary_line() and op_binary_inlines(). The names are kept in @strings. @frames is left
 * alone if the result is 0.
 */
bool op_pclntab_line(const struct op_pclntab *table, uint64_t vaddr, struct op_strings *strings,
		     struct op_source_frame *out);
size_t op_pclntab_inlines(struct op_pclntab *table, uint64_t vaddr, struct op_strings *strings,
			  struct op_source_frame *frames);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lines and inlined calls from DWARF. Only the compilation units that are asked about are read,
 * each once. Addresses are link-time ones.
 *
 * Limits: DIEs are followed 512 levels deep, and 16 million address ranges are kept.
 */
#ifndef OP_ELF_LINES_H
#define OP_ELF_LINES_H

#include "libop/base/strings.h"

struct Dwarf;
struct op_lines;

/* A source position: that of an instruction, or of an inlined call that leads to it. */
struct op_source_frame {
	const char *function; /* mangled where the debug information has that; NULL if unknown */
	const char *file; /* joined to its compilation directory; NULL if unknown */
	uint32_t line; /* 0 if unknown */
	/* A hash of where the function is defined, which tells namesakes apart; 0 if unknown. */
	uint32_t definition;
	uint32_t start_line; /* where @function is declared; 0 if unknown */
};

#define OP_INLINE_MAX 64

/* @code_start is the lowest address of any code. NULL if there is no memory. */
struct op_lines *op_lines_create(struct Dwarf *dwarf, uint64_t code_start,
				 struct op_strings *strings);
void op_lines_destroy(struct op_lines *lines);
/* Returns libdw's message about the first damage that it met, or NULL. */
const char *op_lines_fault(const struct op_lines *lines);
/* Returns the path of the first .dwo file that op_lines_inlines() had to do without, or NULL. */
const char *op_lines_missing_dwo(const struct op_lines *lines);

/* As op_binary_line() and op_binary_inlines(). */
bool op_lines_find(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *out);
size_t op_lines_inlines(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *frames);

#endif

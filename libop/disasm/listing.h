/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Disassembles a function, and gives each instruction its counts. */
#ifndef OP_DISASM_LISTING_H
#define OP_DISASM_LISTING_H

#include "libop/disasm/code.h"
#include "libop/query/rows.h"

struct op_instruction {
	uint64_t offset, address;
	uint32_t size;
	const char *text; /* in objdump's syntax, and safe to print */
	const uint64_t *self; /* its counts, by column; NULL if it was never sampled */
	uint32_t loop; /* if this jump closes a loop, its target's index; else OP_NONE */
	const char *file; /* of the innermost inlined frame, with OP_LIST_LINES; or NULL */
	uint32_t line;
};

/* The instructions' counts add up to the row's, less those of frames that are folded into it. */
struct op_listing {
	struct op_bytes bytes;
	/* If the function's bounds are unknown, only the sampled instructions are listed. */
	OP_VEC(struct op_instruction) instructions;
	OP_VEC(struct op_label) labels; /* the symbols that they refer to, with duplicates */
	OP_VEC(uint64_t *) sums; /* the counts of instructions that hold several addresses */
	struct op_strings strings;
};

enum op_list_flag {
	OP_LIST_LINES = 1 << 0, /* add source lines, if the binary has a line table */
	OP_LIST_DEMANGLED = 1 << 1, /* demangle the names in operands */
};

/* An address that no symbol and no FDE covers gets an unnamed symbol of at most one byte. */
static inline bool op_symbol_has_bounds(const struct op_symbol *symbol)
{
	return symbol->size > (symbol->flags & OP_SYMBOL_UNNAMED ? 1 : 0);
}

/* Fills an all-zero @out from a row made with OP_ROWS_ADDRESSES. Fails as op_code_read(). */
op_must_check struct op_error *op_code_list(struct op_code *code, const struct op_row *row,
					    uint32_t flags, struct op_listing *out);
void op_listing_deinit(struct op_listing *listing);
#define op_auto_listing op_cleanup(op_listing_deinit)

#endif

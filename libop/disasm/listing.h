/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A function's instructions with their counts. The disassembler is loaded at the first call. */
#ifndef OP_DISASM_LISTING_H
#define OP_DISASM_LISTING_H

#include "libop/disasm/code.h"
#include "libop/query/rows.h"

struct op_instruction {
	uint64_t offset, address;
	uint32_t size;
	const char *text; /* as objdump words it; printable already */
	const uint64_t *self; /* by column; NULL if it was never sampled */
	uint32_t loop; /* a jump backwards within the function: its target's index; else OP_NONE */
	const char *file; /* innermost, with OP_LIST_LINES; NULL if unknown */
	uint32_t line;
};

/* The instructions' counts add up to the row's. */
struct op_listing {
	struct op_bytes bytes;
	OP_VEC(struct op_instruction) instructions; /* only the sampled ones if it has no bounds */
	OP_VEC(struct op_label) labels; /* what they refer to, with repeats */
	struct op_strings strings;
};

enum op_list_flag {
	OP_LIST_LINES = 1 << 0, /* where there are any */
	OP_LIST_DEMANGLED = 1 << 1, /* the names in the instructions */
};

/* A sample that no symbol and no unwind entry covers has a symbol of one byte, or of none. */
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

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The sorted table of one image's functions, at 12 bytes each. Names stay in their files until
 * they are asked for, so those files must outlive the table.
 *
 * Limits: a function must start within 4 GB of the image's first code. Longer names and larger
 * sizes than those below are truncated.
 */
#ifndef OP_ELF_SYMBOLS_H
#define OP_ELF_SYMBOLS_H

#include "libop/base/buffer.h"
#include "libop/elf/eh_frame.h"
#include "libop/elf/elf.h"
#include "libop/elf/pclntab.h"

enum {
	OP_NAME_TABLES_MAX = 8,
	OP_NAME_MAX = 64 << 10,
	OP_SYMBOL_SIZE_MAX = (1 << 25) - 1,
};

enum op_symbol_kind {
	OP_SYMBOL_SIZED,
	OP_SYMBOL_LABEL, /* it has no size of its own, so @size reaches to its section's end */
	OP_SYMBOL_STUB, /* a PLT stub, shown as name@plt */
	OP_SYMBOL_IFUNC_STUB, /* likewise, but @name holds the start of its IFUNC resolver */
};

struct op_table_symbol {
	uint32_t start; /* the offset in the file, less op_symbols.base */
	uint32_t name; /* an offset in its string table */
	uint32_t size : 25;
	uint32_t names : 3; /* the index of that string table in op_symbols.tables */
	uint32_t kind : 2;
	uint32_t rank : 2; /* among aliases, lower is better */
};

struct op_name_table {
	int fd;
	struct op_span span;
	char *loaded; /* NULL until op_symbols_load_names() */
};

struct op_symbols {
	OP_VEC(struct op_table_symbol) all;
	size_t limit;
	uint64_t base; /* the lowest offset of any code */
	struct op_load loads[OP_LOADS_MAX];
	size_t n_loads;
	struct op_name_table tables[OP_NAME_TABLES_MAX];
	unsigned int n_tables;
	/* These are asked about addresses that no symbol covers. Either may be NULL. */
	struct op_pclntab *go;
	struct op_fdes *fdes;
};

/* @limit is the most symbols to take. */
void op_symbols_init(struct op_symbols *symbols, const struct op_load *loads, size_t n_loads,
		     size_t limit);
void op_symbols_deinit(struct op_symbols *symbols);

/* Registers a string table, unless it is known already, and makes @symbol refer to it. */
op_must_check struct op_error *op_symbols_add_names(struct op_symbols *symbols, int fd,
						    struct op_span span,
						    struct op_table_symbol *symbol);
/* Turns a link-time address into a symbol's start; false if no code is there. */
bool op_symbols_start_of(const struct op_symbols *symbols, uint64_t vaddr, uint32_t *start);
/* Adds @symbol with these bounds, unless they are outside the code. */
op_must_check struct op_error *op_symbols_add(struct op_symbols *symbols,
					      struct op_table_symbol symbol, uint64_t vaddr,
					      uint64_t size);
/* Call after the last addition. */
void op_symbols_sort(struct op_symbols *symbols);

/* As op_image_function(). The name is kept in @name. */
bool op_symbols_find(const struct op_symbols *symbols, uint64_t offset, struct op_buffer *name,
		     struct op_function *out);
/* Advances @offset to the next one at which a named function may start; false at the end. */
bool op_symbols_next(const struct op_symbols *symbols, uint64_t *offset);
/* Reads all names at once, for a caller that wants many. */
void op_symbols_load_names(struct op_symbols *symbols);

#endif

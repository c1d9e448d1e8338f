/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Gathers the functions of a binary from every table that it and its debug file have: .symtab,
 * .dynsym, MiniDebugInfo, the PLT, Go's table and the FDEs. Recording and reporting both use it.
 *
 * Limits: the caller sets the number of functions, and the size of MiniDebugInfo follows from it.
 */
#ifndef OP_ELF_NAMES_H
#define OP_ELF_NAMES_H

#include "libop/elf/symbols.h"

/* MiniDebugInfo may decompress to this many bytes for each function that is allowed. */
#define OP_MINIDEBUGINFO_PER_FUNCTION 16

struct op_names {
	struct op_symbols symbols;
	struct op_elf embedded; /* the decompressed MiniDebugInfo */
};

struct op_name_sources {
	const struct op_elf *binary, *debug; /* with their sections read; either may be NULL */
	const struct op_load *loads;
	size_t n_loads;
	size_t limit; /* the most functions to take */
};

/*
 * A table that is damaged or too large is left out, and the first such error is returned.
 * @names is usable either way. The files must outlive it.
 */
op_must_check struct op_error *op_names_init(struct op_names *names,
					     const struct op_name_sources *sources);
void op_names_deinit(struct op_names *names);
size_t op_names_bytes(const struct op_names *names);

#endif

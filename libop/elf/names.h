/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the names that a binary and its debug file have, for recording and reporting alike. */
#ifndef OP_ELF_NAMES_H
#define OP_ELF_NAMES_H

#include "libop/elf/symbols.h"

struct op_names {
	struct op_symbols symbols;
	struct op_elf embedded; /* MiniDebugInfo, unpacked */
};

struct op_name_sources {
	const struct op_elf *binary, *debug; /* with their sections read; either may be NULL */
	const struct op_load *loads;
	size_t n_loads;
	size_t limit; /* on functions */
};

/*
 * A table that is damaged or too large is left out, and the first such fault is returned.
 * @names is usable either way. The files must outlive it.
 */
op_must_check struct op_error *op_names_init(struct op_names *names,
					     const struct op_name_sources *sources);
void op_names_deinit(struct op_names *names);
size_t op_names_bytes(const struct op_names *names);

#endif

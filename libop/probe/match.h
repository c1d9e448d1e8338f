/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which functions a name or a glob stands for. */
#ifndef OP_PROBE_MATCH_H
#define OP_PROBE_MATCH_H

#include "libop/probe/file.h"

/* Not a function that is called, but a piece that the compiler has moved out of one. */
bool op_is_fragment(const char *name);

/**
 * op_match_functions() - pick from @all, in order of name
 * @is_glob: set if @pattern was no function's name, and so was taken as a glob
 *
 * A name may be mangled, or as in the source with or without its parameters; it also stands for
 * the compiler's specialised copies.
 */
op_must_check struct op_error *op_match_functions(const op_probe_symbols *all, const char *pattern,
						  op_probe_symbols *into, bool *is_glob);

#endif

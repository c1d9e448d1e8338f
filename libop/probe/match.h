/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Matches a name or a glob against the names of functions. */
#ifndef OP_PROBE_MATCH_H
#define OP_PROBE_MATCH_H

#include "libop/probe/file.h"

/* Whether @name is a ".cold" part that the compiler split off a function, and so is never called. */
bool op_is_fragment(const char *name);

/**
 * op_match_functions() - add the functions of @all that match to @into, sorted by name
 * @is_glob: set if @pattern was no function's name, and so was taken as a glob
 *
 * A name may be mangled, or as in the source with or without its parameters; it also matches
 * the compiler's clones, such as "f.isra.0".
 */
op_must_check struct op_error *op_match_functions(const op_probe_symbols *all, const char *pattern,
						  op_probe_symbols *into, bool *is_glob);

#endif

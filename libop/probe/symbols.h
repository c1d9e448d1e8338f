/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that a file defines, exports and imports. Names last as long as the file. */
#ifndef OP_PROBE_SYMBOLS_H
#define OP_PROBE_SYMBOLS_H

#include "libop/probe/file.h"

/* Fills file->symbols, once, with every name of every function in it and in its debug file. */
op_must_check struct op_error *op_probe_file_list(struct op_probe_file *file);
/* The function around @address, from a symbol or an FDE. Its size is 0 if there is none. */
op_must_check struct op_error *op_probe_file_function(struct op_probe_file *file, uint64_t address,
						      struct op_probe_symbol *out);
/* Whether @address is Go code. Call one of the two functions above first. */
bool op_probe_file_is_go(struct op_probe_file *file, uint64_t address);

/* Adds each version of the function that @file offers to others as @name. */
op_must_check struct op_error *op_probe_file_exports(struct op_probe_file *file, const char *name,
						     op_probe_symbols *into);
/* Says what fills the GOT slot at @slot: the symbol @out->name, or else an IFUNC resolver. */
bool op_probe_file_import(struct op_probe_file *file, uint64_t slot, struct op_probe_symbol *out);

#endif

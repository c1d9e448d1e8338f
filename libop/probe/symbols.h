/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a file's tables say of its functions. Names last as long as the file. */
#ifndef OP_PROBE_SYMBOLS_H
#define OP_PROBE_SYMBOLS_H

#include "libop/probe/file.h"

/* Fills file->symbols with every name of every function, its debug file's too. Once is enough. */
op_must_check struct op_error *op_probe_file_list(struct op_probe_file *file);
/* The function around @address, by a symbol or an unwind entry. Its size is 0 if there is none. */
op_must_check struct op_error *op_probe_file_function(struct op_probe_file *file, uint64_t address,
						      struct op_probe_symbol *out);
/* For after either of those. */
bool op_probe_file_is_go(struct op_probe_file *file, uint64_t address);

/* Adds each version of the function that @file offers to others as @name. */
op_must_check struct op_error *op_probe_file_exports(const struct op_probe_file *file,
						     const char *name, op_probe_symbols *into);
/* What the loader puts in the word at @slot: a name to look up, or else what a resolver chooses. */
bool op_probe_file_import(const struct op_probe_file *file, uint64_t slot,
			  struct op_probe_symbol *out);

#endif

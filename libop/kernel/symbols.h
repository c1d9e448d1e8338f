/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbol table of the kernel or of a module, and its cache on disk. */
#ifndef OP_KERNEL_SYMBOLS_H
#define OP_KERNEL_SYMBOLS_H

#include "libop/base/cache_file.h"
#include "libop/base/vec.h"
#include "libop/profile/ident.h"

struct op_ksym {
	uint32_t offset; /* from the start of the image */
	uint32_t name; /* an offset in the table's @names */
};

/* The functions of the kernel or of a module, each reaching to the next. All zero is empty. */
struct op_ksyms {
	OP_VEC(struct op_ksym) all;
	struct op_buffer names;
	uint32_t end; /* the offset at which the last function ends */
	uint32_t entry_start, entry_end; /* the bounds of .entry.text; 0 if unknown */
	struct op_cache_file file; /* if it is loaded, @all and @names point into it */
};

/* If memory runs out, op_ksyms_finish() empties the table. */
void op_ksyms_add(struct op_ksyms *table, uint32_t offset, const char *name);
/* Sorts the table for op_ksyms_find(). Of several names at one offset, the first one stays. */
void op_ksyms_finish(struct op_ksyms *table);
bool op_ksyms_find(const struct op_ksyms *table, uint64_t offset, struct op_function *out);
void op_ksyms_deinit(struct op_ksyms *table);

/*
 * A table is valid for as long as its code stays loaded. It is saved in the user's cache directory
 * under @name, and is loaded only for the same @instance. It holds offsets and no addresses, so
 * it does not reveal where the kernel is.
 */
void op_ksyms_save(const struct op_ksyms *table, const char *name, const char *instance);
bool op_ksyms_load(struct op_ksyms *table, const char *name, const char *instance);

#endif

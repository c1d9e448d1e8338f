/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbol table of the kernel or of a module, and its cache on disk. */
#ifndef OP_KERNEL_SYMBOLS_H
#define OP_KERNEL_SYMBOLS_H

#include "libop/base/buffer.h"
#include "libop/base/vec.h"
#include "libop/profile/ident.h"

struct op_ksym {
	uint32_t offset, name;
};

/* The functions of the kernel or of a module, each reaching to the next. All zero is empty. */
struct op_ksyms {
	OP_VEC(struct op_ksym) all;
	struct op_buffer names;
	uint32_t end; /* of the last */
	uint32_t entry_start, entry_end; /* of the code by which the kernel is entered */
	void *mapping; /* if it came from the cache, which the rest then points into */
	size_t mapping_size;
};

/* A lack of memory shows in op_ksyms_finish(). */
void op_ksyms_add(struct op_ksyms *table, uint32_t offset, const char *name);
/* Sorts, and keeps the first name given for each place. Empties the table on failure. */
void op_ksyms_finish(struct op_ksyms *table);
bool op_ksyms_find(const struct op_ksyms *table, uint64_t offset, struct op_function *out);
void op_ksyms_deinit(struct op_ksyms *table);

/*
 * A table is good for as long as its code stays loaded, so it is kept in the user's cache under
 * @name, and used again for an equal @instance. It holds offsets, and no address.
 */
void op_ksyms_save(const struct op_ksyms *table, const char *name, const char *instance);
bool op_ksyms_load(struct op_ksyms *table, const char *name, const char *instance);

#endif

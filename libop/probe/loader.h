/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out which libraries a program loads, as the dynamic loader would. */
#ifndef OP_PROBE_LOADER_H
#define OP_PROBE_LOADER_H

#include "libop/base/ids.h"
#include "libop/probe/search.h"

/* What is being profiled. All zero is the whole system. */
struct op_probe_scope {
	const char *program; /* its libraries are searched; NULL for the program of @pid */
	uint32_t pid; /* the process whose LD_LIBRARY_PATH and LD_PRELOAD apply, or 0 */
	/* If @pid is past its exec: all processes of the target. Their mappings show the libraries. */
	const struct op_ids *running;
};

/* All zero is empty. */
struct op_loader {
	OP_VEC(struct op_loaded *) all; /* in the order in which symbols are looked up */
	size_t n_expanded; /* how many of them have had their DT_NEEDED libraries loaded */
	size_t n_mapped; /* how many of them the running processes have mapped */
	struct op_loaded *program; /* NULL if none is known */
	char *library_path, *preload;
};

op_must_check struct op_error *op_loader_init(struct op_loader *loader,
					      const struct op_probe_scope *scope);
void op_loader_deinit(struct op_loader *loader);

/* The loader owns the files that the functions below return, and has one object for each inode. */
op_must_check struct op_error *op_loader_open(struct op_loader *loader, const char *path,
					      struct op_probe_file **out);
/* Finds the program itself, a library that it needs, or one that dlopen() would find. */
op_must_check struct op_error *op_loader_find(struct op_loader *loader, const char *name,
					      struct op_probe_file **out);
/* Returns the next mapped file with the name of @file, such as another process's build, or NULL. */
struct op_probe_file *op_loader_namesake(const struct op_loader *loader,
					 const struct op_probe_file *file);
/* Resolves @name as an import of @from. Adds each version of the symbol, which is in *@in. */
op_must_check struct op_error *op_loader_bind(struct op_loader *loader,
					      const struct op_probe_file *from, const char *name,
					      struct op_probe_file **in, op_probe_symbols *into);

#endif

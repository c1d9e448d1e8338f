/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that a program runs with, worked out as the dynamic loader would. */
#ifndef OP_PROBE_LOADER_H
#define OP_PROBE_LOADER_H

#include "libop/probe/search.h"

/* What is being profiled. All zero is the whole system. */
struct op_probe_scope {
	const char *program; /* whose libraries are meant; NULL for that of @pid, if any */
	uint32_t pid; /* whose environment counts */
	bool running; /* @pid has started its program, so its mappings say the most */
};

struct op_loaded {
	struct op_asker asker;
	struct op_probe_file *file;
	const char *asked_as; /* or NULL */
	bool expanded; /* what it needs has been loaded */
};

/* All zero is empty. */
struct op_loader {
	OP_VEC(struct op_loaded *) all; /* in the order in which symbols are looked up */
	struct op_loaded *program; /* NULL if none is known */
	char *library_path, *preload;
};

op_must_check struct op_error *op_loader_init(struct op_loader *loader,
					      const struct op_probe_scope *scope);
void op_loader_deinit(struct op_loader *loader);

/* The loader keeps the files that these give, and gives one file only once. */
op_must_check struct op_error *op_loader_open(struct op_loader *loader, const char *path,
					      struct op_probe_file **out);
/* The program itself, a library that it needs, or else one that dlopen() would find. */
op_must_check struct op_error *op_loader_find(struct op_loader *loader, const char *name,
					      struct op_probe_file **out);
/* Adds the versions of the function that a call of @name from @from reaches; none if unknown. */
op_must_check struct op_error *op_loader_bind(struct op_loader *loader,
					      const struct op_probe_file *from, const char *name,
					      struct op_probe_file **in, op_probe_symbols *into);

#endif

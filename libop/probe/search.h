/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the dynamic loader looks for a library, in its order. Nothing is run to find out. */
#ifndef OP_PROBE_SEARCH_H
#define OP_PROBE_SEARCH_H

#include "libop/probe/file.h"

/* Who asks for a library. */
struct op_asker {
	const struct op_probe_file *file;
	const struct op_asker *parent; /* who asked for @file; the program has none */
};

struct op_library_search {
	const char *name;
	bool loose; /* "libc" may stand for "libc.so.6" */
	const struct op_asker *asker; /* NULL if no program is known */
	const char *library_path; /* LD_LIBRARY_PATH, or NULL */
};

/* Whether the user's @name is @full, or is it without its version, ".so" or "lib". */
bool op_library_is_called(const char *full, const char *name);
/* A file to close, or NULL. */
struct op_probe_file *op_library_search(const struct op_library_search *search);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searches for a library where the dynamic loader does, in the same order, without running it. */
#ifndef OP_PROBE_SEARCH_H
#define OP_PROBE_SEARCH_H

#include "libop/probe/file.h"

/* The chain of files through which a library is needed. Their DT_RPATHs apply to the search. */
struct op_needed_by {
	const struct op_probe_file *file;
	const struct op_needed_by *parent; /* the file that needed @file; NULL for the program */
};

struct op_library_search {
	const char *name;
	bool abbreviated; /* "libc" may stand for "libc.so.6" */
	const struct op_needed_by *needed_by; /* NULL if no program is known */
	const char *library_path; /* LD_LIBRARY_PATH, or NULL */
};

/* Whether the user's @name is @full, or is it without its version, ".so" or "lib". */
bool op_library_name_matches(const char *full, const char *name);
/* Returns a file for the caller to close, or NULL. */
struct op_probe_file *op_library_search(const struct op_library_search *search);

#endif

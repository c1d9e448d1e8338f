/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Searches for a library where the dynamic loader does, in the same order, without running it. */
#ifndef OP_PROBE_SEARCH_H
#define OP_PROBE_SEARCH_H

#include "libop/probe/file.h"

/* A loaded file. The DT_RPATHs of its chain of parents apply to the libraries that it needs. */
struct op_loaded {
	struct op_probe_file *file;
	const struct op_loaded *parent; /* the file that needed it; NULL for the program */
	const char *needed_as; /* the name in DT_NEEDED or LD_PRELOAD that loaded it, or NULL */
};

struct op_library_search {
	const char *name;
	bool abbreviated; /* "libc" may stand for "libc.so.6" */
	const struct op_loaded *needed_by; /* NULL if no program is known */
	unsigned int word_size; /* that of @needed_by, or else our own */
	const char *library_path; /* LD_LIBRARY_PATH, or NULL */
};

/* Whether @full is the wanted name. An abbreviated one may lack the version, ".so" or "lib". */
bool op_library_name_matches(const struct op_library_search *search, const char *full);
/* Returns a file for the caller to close, or NULL. */
struct op_probe_file *op_library_search(const struct op_library_search *search);

#endif

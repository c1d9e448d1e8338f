/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and reads the source files that line tables and runtimes name. */
#ifndef OP_DISASM_SOURCE_H
#define OP_DISASM_SOURCE_H

#include "libop/base/buffer.h"
#include "libop/base/map.h"
#include "libop/base/strings.h"
#include "libop/query/result.h"

/* A cache of source files. The caller sets the fields up to @optional, and zeroes the rest. */
struct op_sources {
	const struct op_result *result; /* its query's notices get the warnings */
	const struct op_words *search_dirs, *base_dirs; /* either may be NULL */
	bool optional; /* do not warn about missing files */
	size_t n_missing;
	struct op_strings names;
	struct op_map files;
};

struct op_source_text {
	char *path; /* where it was found; NULL if nowhere, and then it has no lines */
	bool fetched; /* from debuginfod */
	OP_VEC(const char *) lines; /* line 1 first, without newlines; any bytes but NUL */
	struct op_buffer text;
};

/**
 * op_sources_get() - the text of @file, which the line table of @image names, or its runtime
 *
 * A file is read once, and lasts as long as @sources. One that is missing, or newer than its
 * binary or its recording, gets one warning. Fails only for lack of memory.
 */
op_must_check struct op_error *op_sources_get(struct op_sources *sources,
					      struct op_result_image *image, const char *file,
					      const struct op_source_text **out);
void op_sources_deinit(struct op_sources *sources);

/* Appends a line of source. Tabs stay; other control characters are escaped. */
void op_put_source_line(struct op_buffer *b, const char *line);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recognises text that a process has copied to anonymous memory or to huge pages. Its names
 * and unwind rules are still those of its file.
 */
#ifndef OP_DAEMON_COLLECT_MOVED_TEXT_H
#define OP_DAEMON_COLLECT_MOVED_TEXT_H

#include <limits.h>

#include "libop/unwind/address_space.h"

enum op_likeness {
	OP_TEXT_UNSURE, /* the memory cannot be read, or is still being filled */
	OP_TEXT_SAME,
	OP_TEXT_DIFFERS,
};

/* Compares some pages of the memory that thread @tid has now with the file that @text describes. */
enum op_likeness op_compare_text(uint32_t tid, const struct op_mapping *text);
/* Whether /proc shows code with the inode of @map at its start. Anonymous memory has inode 0. */
bool op_is_still_mapped(const struct op_map_desc *map);

/*
 * Whether the anonymous @map is a copy of some pages of @image's text from another address. V8 maps
 * its builtins a second time from the file, but has to copy them once the text has been moved.
 * Any user can ask for these searches, so all together get only a share of the time.
 */
bool op_find_copied_text(const struct op_map_desc *map, struct op_image *image,
			 struct op_mapping *out);

/* Finds moved text among the lines of /proc/PID/maps, from the parts of its file around it. */
struct op_text_search {
	struct op_images *images;
	const char *exe; /* the path of the executable, or NULL */
	struct op_address_space found;
	struct op_image *exe_image; /* set if text of @exe was found, and held by @found */

	/* The run of adjoining candidates in hand, and the mapping before it. */
	uint64_t start, end;
	struct op_map_desc before;
	char before_path[PATH_MAX];
};

/* Takes every line in order. @is_candidate says that it is code, but not of an ELF file. */
op_must_check struct op_error *op_text_search_add(struct op_text_search *search,
						  const struct op_map_desc *map, bool is_candidate);
void op_text_search_deinit(struct op_text_search *search);

#endif

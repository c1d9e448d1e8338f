/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts the driver's notes to records. */
#ifndef OP_DAEMON_SOURCE_MODULE_PARSE_H
#define OP_DAEMON_SOURCE_MODULE_PARSE_H

#include <limits.h>

#include "daemon/source/entry.h"

/* Room for the text of a note. */
struct op_module_name {
	char text[PATH_MAX + 1];
};

/* Returns false for a note of an unknown type. One whose name is damaged becomes a lost note. */
bool op_module_parse_note(const struct op_note *note, const struct op_hash_map *map,
			  struct op_module_name *name, struct op_record *record);

#endif

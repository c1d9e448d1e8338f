/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads /proc/PID/maps. */
#ifndef OP_IMAGE_MAPS_H
#define OP_IMAGE_MAPS_H

#include <stdio.h>

#include "libop/image/image.h"

/* The kernel appends this to the path of a file that has lost its name. */
#define OP_DELETED_SUFFIX " (deleted)"

/* The mappings of a process, as one of its threads sees them. */
struct op_maps_reader {
	FILE *file;
	char *line;
	size_t cap;
	char *exe; /* the path of the executable, as its mappings show it; may be NULL */
	struct op_map_desc map;
	bool is_code; /* @map is executable */
	size_t n_lines; /* read so far */
};

/* The length of a mapping's @path without OP_DELETED_SUFFIX. */
size_t op_undeleted_length(const char *path);

bool op_maps_open(struct op_maps_reader *reader, uint32_t tgid, uint32_t tid);
/* Reads the next executable mapping into @reader->map. Returns false at the end. */
bool op_maps_next(struct op_maps_reader *reader);
/* Likewise for a mapping of any kind. */
bool op_maps_next_any(struct op_maps_reader *reader);
void op_maps_close(struct op_maps_reader *reader);

#endif

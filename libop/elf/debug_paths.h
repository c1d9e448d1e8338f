/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The usual places of debug files. Each function offers paths to @try until it returns true. */
#ifndef OP_ELF_DEBUG_PATHS_H
#define OP_ELF_DEBUG_PATHS_H

#include <limits.h>

#include "libop/elf/elf.h"

#define OP_DEBUG_DIR "/usr/lib/debug"

typedef bool (*op_path_fn)(void *data, const char *path);

struct op_debug_link {
	char name[NAME_MAX + 1];
	uint32_t crc;
};

/* Reads .gnu_debuglink, which must be no larger than @link. Directories in the name are dropped. */
bool op_read_debug_link(const struct op_elf *elf, struct op_debug_link *link);

/* Consumes @why, and warns "WHAT PATH: why". */
void op_warn_of_file(const struct op_notices *notices, const char *what, const char *path,
		     struct op_error *why);

/* Offers one path; false if it is too long. */
bool op_try_path(op_path_fn try, void *data, const char *fmt, ...) op_printf(3, 4);
/* Offers the path of @id in the .build-id tree under @top. */
bool op_try_id_path(const char *top, const uint8_t *id, size_t size, const char *suffix,
		    op_path_fn try, void *data);
/* Offers @name beside @binary, in .debug there, and in OP_DEBUG_DIR; all under @root. */
bool op_try_link_paths(const char *root, const char *binary, const char *name, op_path_fn try,
		       void *data);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Files that spare the daemon slow work at its next start. They lie in a directory that only their
 * user can write to, and are in the host's byte order. Any of them may be deleted at any time.
 */
#ifndef OP_BASE_CACHE_FILE_H
#define OP_BASE_CACHE_FILE_H

#include "libop/base/buffer.h"

/* The path of @name in the user's XDG cache, for the caller to free. NULL if there is none. */
char *op_user_cache_path(const char *name);

/* All zero is empty. */
struct op_cache_file {
	const void *data; /* aligned to 8 bytes */
	size_t size;
};

/*
 * @key says what the contents were made from, and in which layout. Nothing is saved or loaded if it
 * is empty. A failure to save only makes the next start slower, so it is not reported.
 */
void op_cache_file_save(const char *name, const char *key, const struct op_buffer *contents);
/* Returns false unless the file is undamaged, and was saved with the same @key. */
bool op_cache_file_load(struct op_cache_file *file, const char *name, const char *key);
void op_cache_file_deinit(struct op_cache_file *file);

#endif

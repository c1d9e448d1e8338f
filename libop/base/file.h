/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files and directories. @dir is a descriptor or AT_FDCWD, as for openat(). */
#ifndef OP_BASE_FILE_H
#define OP_BASE_FILE_H

#include <fcntl.h>
#include <stdint.h>
#include <sys/stat.h>

#include "libop/base/buffer.h"

/**
 * op_open_regular() - open a regular file for reading, and nothing else
 * @flags: 0 or O_NOFOLLOW
 * @st: optional; receives the file's status
 *
 * A FIFO or a device is never opened, so this neither blocks nor has side effects.
 * Return: a descriptor, or -1 with errno set (EINVAL for another kind of file).
 */
int op_open_regular(int dir, const char *path, int flags, struct stat *st);

/* Appends the rest of @fd to @into; fails with EFBIG past @limit bytes. Works in /proc. */
op_must_check struct op_error *op_read_fd(int fd, const char *name, size_t limit,
					  struct op_buffer *into);
/* Replaces the contents of @into by those of a regular file. */
op_must_check struct op_error *op_read_file(int dir, const char *path, size_t limit,
					    struct op_buffer *into);
/* Returns the number that a file in /proc or /sys starts with, or @fallback. */
int64_t op_read_number(const char *path, int64_t fallback);
/* Returns false, with errno set, unless all was written. */
bool op_write_all(int fd, const void *data, size_t size);
/* Leaves either the old file or the whole new one, also across a power cut. */
op_must_check struct op_error *op_replace_file(int dir, const char *path, const void *data,
					       size_t size, mode_t mode);
/* Works as "mkdir -p" does. */
op_must_check struct op_error *op_make_dirs(const char *path, mode_t mode);
/* Makes the directory that @path is in. */
op_must_check struct op_error *op_make_parent(const char *path);
/* Works as "rm -rf" does, and follows no symbolic link. */
op_must_check struct op_error *op_remove_tree(int dir, const char *path);
/* Returns NULL with errno set on failure. @flags is 0 or O_NOFOLLOW. */
DIR *op_open_dir(int dir, const char *path, int flags);
/* Works as readdir() does, but skips "." and "..". */
struct dirent *op_next_entry(DIR *dir);
/* Returns the usual cure for a failed write with this errno, or NULL. */
const char *op_write_cure(int code);

#endif

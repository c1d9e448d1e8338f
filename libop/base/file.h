/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Files and directories. @dir is a descriptor or AT_FDCWD, as for openat(). */
#ifndef OP_BASE_FILE_H
#define OP_BASE_FILE_H

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/stat.h>

#include "libop/base/buffer.h"

/* Formats a path of a few components, as in /proc. It lasts to the end of the caller's block. */
#define op_short_path(...) op_format_short_path((char[OP_SHORT_PATH_SIZE]){ "" }, __VA_ARGS__)
#define OP_SHORT_PATH_SIZE (NAME_MAX + 64)
const char *op_format_short_path(char *path, const char *fmt, ...) op_printf(2, 3);

/* Whether @path, which may be NULL, leads to the file that @st describes. */
bool op_is_same_file(const char *path, const struct stat *st);
/* Whether @path no longer leads to the file open as @fd. If that is unknown, the answer is no. */
bool op_name_is_lost(int dir, const char *path, int fd);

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
/* Likewise for the file @name of a process or thread in /proc. */
op_must_check struct op_error *op_read_proc(uint32_t id, const char *name, struct op_buffer *into);
/* Reads the start of a file in /proc or /sys as a string, which is empty on failure. */
char *op_read_start(const char *path, char *text, size_t size);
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
/* The error for a write that has just failed, from errno and a printf format. */
#define op_error_write(...) op_error_os(errno, op_write_cure(errno), __VA_ARGS__)

#endif

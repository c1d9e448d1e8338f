/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Root records among other users' files, so it uses only those that they cannot change. */
#ifndef OP_SETTINGS_TRUST_H
#define OP_SETTINGS_TRUST_H

#include <sys/stat.h>

#include "libop/base/error.h"

/**
 * op_open_trusted_dir() - open a directory that no other user can write to
 * @path: absolute
 * @create: the mode for it if it is missing, or 0 to fail with ENOENT
 *
 * A symbolic link on the way is followed only if it is root's or the caller's.
 */
op_must_check struct op_error *op_open_trusted_dir(const char *path, mode_t create, int *fd);
/* Fails with EPERM unless @fd is root's or the caller's, and nobody else may write to it. */
op_must_check struct op_error *op_check_trusted(int fd, const char *path);
/* Fails with EPERM if @name in @dir is a symbolic link, or a file with several hard links. */
op_must_check struct op_error *op_check_not_link(int dir, const char *dir_path, const char *name);

#endif

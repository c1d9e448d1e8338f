/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An archive as one file, which tar packs and unpacks. */
#ifndef OP_UTILS_COMMON_TARBALL_H
#define OP_UTILS_COMMON_TARBALL_H

#include "libop/query/query.h"

/* Makes a directory that only this user can enter. It is removed when the command ends, even by a signal. */
op_must_check struct op_error *op_scratch_dir(char **out);

/* Packs the contents of @dir into @path, whose suffix chooses the compression. */
op_must_check struct op_error *op_tarball_pack(const char *dir, const char *path);
/* Unpacks the file of each "archive:FILE" in @spec, and names its scratch directory instead. */
op_must_check struct op_error *op_tarballs_unpack(struct op_words *spec);

#endif

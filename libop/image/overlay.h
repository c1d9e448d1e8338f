/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides whether a file on overlayfs holds what a process has mapped. Inode numbers do not settle
 * that. A copy-up moves the file to another inode, while stat() may go on giving the old number.
 * And a mapping made before the copy-up keeps the lower file, whatever is written to the upper one.
 */
#ifndef OP_IMAGE_OVERLAY_H
#define OP_IMAGE_OVERLAY_H

#include "libop/image/image.h"
#include "libop/image/safe_open.h"

/**
 * op_overlay_is_mapped() - whether the file open as @fd has the contents that @map maps
 * @by_link: it was opened through a link in /proc, and not looked up by its name
 */
bool op_overlay_is_mapped(const struct op_map_desc *map, int fd, const struct op_stamp *stamp,
			  bool by_link);

/* Whether the file, with this @stamp, has been left alone since before @map was made. */
bool op_overlay_predates(const struct op_map_desc *map, const struct op_stamp *stamp);

#endif

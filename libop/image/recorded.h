/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images of an imported recording, whose processes are gone. Nothing here looks at /proc. */
#ifndef OP_IMAGE_RECORDED_H
#define OP_IMAGE_RECORDED_H

#include "libop/image/image.h"

/**
 * op_images_adopt() - make the image of a file that the caller has found and checked
 * @known: its kind and path; if there is no file, also its problem, and its ID if it has one
 * @fd: is taken over, and stays open; or -1
 */
op_must_check struct op_error *op_images_adopt(struct op_images *images,
					       const struct op_ident *known, int fd,
					       struct op_image **out);

/*
 * Makes the image of the anonymous code of one program, which @key tells from all others. The
 * names come from process @tgid's perf map, if @tgid is not 0. An address for which the map lists
 * several functions gets no name.
 */
op_must_check struct op_error *op_recorded_jit_create(uint32_t tgid, uint64_t key,
						      struct op_image **out);

#endif

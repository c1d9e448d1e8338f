/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The base of every kind of recorded image. Each kind embeds struct op_image as its first field. */
#ifndef OP_IMAGE_OPS_H
#define OP_IMAGE_OPS_H

#include <stdatomic.h>

#include "libop/image/image.h"

/* All but the first are optional. */
struct op_image_ops {
	void (*destroy)(struct op_image *image);
	/* Completes the identity; called once. */
	void (*identify)(struct op_image *image);
	bool (*function)(struct op_image *image, uint64_t offset, struct op_function *out);
	bool (*code)(struct op_image *image, const struct op_function *function,
		     struct op_buffer *code);
};

struct op_image {
	const struct op_image_ops *ops;
	atomic_uint references;
	uint32_t serial;
	bool identified;
	uint64_t base;
	struct op_ident ident; /* its kind and path never change */
};

/* The caller gets the first reference. */
void op_image_init(struct op_image *image, const struct op_image_ops *ops, enum op_image_kind kind,
		   const char *path);
/* Gives the image an OP_ID_INSTANCE that stands for @key. */
void op_image_set_instance_id(struct op_image *image, const void *key, size_t size);

#endif

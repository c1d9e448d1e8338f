/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The frames of a hit in a few bytes each, for when thousands of deep stacks must be kept. They
 * never change, so the collecting thread and the writer thread share one copy.
 */
#ifndef OP_DAEMON_WRITE_PACKED_H
#define OP_DAEMON_WRITE_PACKED_H

#include <stdatomic.h>

#include "daemon/write/hit.h"

struct op_packed_frames;

/* A zeroed packer is ready. Its storage must outlive all that it has packed. */
struct op_packer {
	struct op_buffer bytes;
	OP_VEC(struct op_image *) images;
	atomic_size_t live_bytes; /* of all its frames that still have a reference */
};

void op_packer_deinit(struct op_packer *packer);

/* Returns one reference to the frames of @hit, which hold their images; NULL without memory. */
struct op_packed_frames *op_packed_create(struct op_packer *packer, const struct op_hit *hit);
struct op_packed_frames *op_packed_get(struct op_packed_frames *frames);
void op_packed_put(struct op_packed_frames *frames);
size_t op_packed_bytes(const struct op_packed_frames *frames);

/* The size of a hit that has these frames. */
size_t op_packed_hit_size(const struct op_packed_frames *frames);
/* Writes the frames after the header @hit, and sets its counts of them. */
void op_packed_unpack(const struct op_packed_frames *frames, struct op_hit *hit);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives the sites and stacks of one segment their keys, and adds their rows to a batch. */
#ifndef OP_FLEET_SEND_FRAMES_H
#define OP_FLEET_SEND_FRAMES_H

#include "libop/fleet/keys.h"
#include "libop/fleet/send/batch.h"

struct op_keyed_site {
	struct op_fleet_frame frame;
	uint64_t function; /* the start of its function, or its own offset if that has no name */
};

struct keyed_node {
	uint64_t stack;
	uint32_t cut; /* the outermost node that folding needs, or OP_NONE for all */
	bool has_runtime, has_interpreter;
};

/* Set the first two members, and zero the rest. */
struct op_frame_keys {
	const struct op_profile *profile;
	struct op_fleet_batch *batch;
	op_number_vec images;
	OP_VEC(struct op_keyed_site) sites;
	OP_VEC(struct keyed_node) nodes;
	OP_VEC(uint32_t) path;
};

/* Keys the images, and adds the rows of their functions and their code. */
op_must_check struct op_error *op_frame_keys_begin(struct op_frame_keys *keys);
/* Keys the sites and nodes that the profile has gained. */
op_must_check struct op_error *op_frame_keys_update(struct op_frame_keys *keys);
/**
 * op_frame_keys_add_stacks() - add the rows for the callers of @sample
 * @stack: receives the key of them all
 * @fold: receives the key of the innermost ones, which decide whether its leaf counts as a
 *        runtime's function; or 0 if it cannot
 */
op_must_check struct op_error *op_frame_keys_add_stacks(struct op_frame_keys *keys,
							const struct op_sample *sample,
							uint64_t *stack, uint64_t *fold);
void op_frame_keys_deinit(struct op_frame_keys *keys);
/* Whether @function of a runtime has a key of its own. Function 0 stays in its language's image. */
bool op_is_definition(const struct op_function *function);

#endif

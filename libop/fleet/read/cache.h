/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stacks that were fetched before, in the user's cache directory. Each is checked against its key,
 * so a cache that is damaged, full or missing only costs time.
 */
#ifndef OP_FLEET_READ_CACHE_H
#define OP_FLEET_READ_CACHE_H

#include "libop/fleet/keys.h"

typedef OP_VEC(struct op_fleet_frame) op_fleet_frame_vec;

struct op_cached_stack {
	uint64_t key;
	uint32_t at, size;
};

typedef OP_VEC(struct op_cached_stack) op_cached_stack_vec;

struct op_stack_cache {
	int index, data;
	op_cached_stack_vec new_index;
	struct op_buffer new_data;
};

void op_stack_cache_open(struct op_stack_cache *cache);
void op_stack_cache_close(struct op_stack_cache *cache);
/* Lists the stacks that have a link in @wanted, in the order of the file. */
op_must_check struct op_error *op_stack_cache_find(const struct op_stack_cache *cache,
						   const struct op_table *wanted,
						   op_cached_stack_vec *found);
/* Replaces @frames by those of @stack, outermost first. Returns false if they are not there. */
bool op_stack_cache_read(const struct op_stack_cache *cache, const struct op_cached_stack *stack,
			 op_fleet_frame_vec *frames);
/* Additions reach the files at the next op_stack_cache_write(). */
void op_stack_cache_add(struct op_stack_cache *cache, uint64_t key,
			const op_fleet_frame_vec *frames);
void op_stack_cache_write(struct op_stack_cache *cache);
uint64_t op_fleet_frames_key(const op_fleet_frame_vec *frames);

#endif

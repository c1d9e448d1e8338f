/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash map from a 64-bit key to a pointer that is not NULL. A zeroed map is empty. */
#ifndef OP_BASE_MAP_H
#define OP_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "libop/base/error.h"

struct op_map_slot {
	uint64_t key;
	void *value;
};

struct op_map {
	struct op_map_slot *slots;
	size_t n, cap;
};

void *op_map_get(const struct op_map *map, uint64_t key);
/* Replaces any value that @key had. */
op_must_check struct op_error *op_map_set(struct op_map *map, uint64_t key, void *value);
/* Returns the value removed, or NULL. */
void *op_map_remove(struct op_map *map, uint64_t key);
/* Returns the first used slot after @slot, or the first of all if @slot is NULL. */
struct op_map_slot *op_map_next(const struct op_map *map, struct op_map_slot *slot);
void op_map_deinit(struct op_map *map);

/* The map must not change during the loop. */
#define op_map_each(slot, map)                           \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses) */ \
	for (struct op_map_slot *slot = op_map_next(map, NULL); slot; slot = op_map_next(map, slot))

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/map.h"

#include <stdlib.h>

#include "libop/base/hash.h"

static size_t home(const struct op_map *map, uint64_t key)
{
	return (op_hash_mix(0, key) >> 32) & (map->cap - 1);
}

static struct op_map_slot *slot_of(const struct op_map *map, uint64_t key)
{
	size_t i = home(map, key);

	while (map->slots[i].value && map->slots[i].key != key)
		i = (i + 1) & (map->cap - 1);
	return &map->slots[i];
}

void *op_map_get(const struct op_map *map, uint64_t key)
{
	return map->n ? slot_of(map, key)->value : NULL;
}

struct op_error *op_map_set(struct op_map *map, uint64_t key, void *value)
{
	if (map->n >= map->cap / 2) {
		struct op_map bigger = { .n = map->n, .cap = map->cap ? map->cap * 2 : 16 };

		bigger.slots = calloc(bigger.cap, sizeof(*bigger.slots));
		OP_TRY_ALLOC(bigger.slots);
		op_map_each(old, map)
			*slot_of(&bigger, old->key) = *old;
		free(map->slots);
		*map = bigger;
	}

	struct op_map_slot *slot = slot_of(map, key);

	map->n += !slot->value;
	*slot = (struct op_map_slot){ key, value };
	return NULL;
}

void *op_map_remove(struct op_map *map, uint64_t key)
{
	struct op_map_slot *slot = map->n ? slot_of(map, key) : NULL;

	if (!slot || !slot->value)
		return NULL;

	void *value = slot->value;
	size_t mask = map->cap - 1, hole = (size_t)(slot - map->slots);

	/* Pull later entries back over the hole, so that no tombstones build up. */
	for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
		if (((i - home(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].value = NULL;
	map->n--;
	return value;
}

struct op_map_slot *op_map_next(const struct op_map *map, struct op_map_slot *slot)
{
	for (size_t i = slot ? (size_t)(slot - map->slots) + 1 : 0; i < map->cap; i++)
		if (map->slots[i].value)
			return &map->slots[i];
	return NULL;
}

void op_map_deinit(struct op_map *map)
{
	free(map->slots);
	*map = (struct op_map){ 0 };
}

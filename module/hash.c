// SPDX-License-Identifier: GPL-2.0-or-later
#include "hash.h"

#include <linux/jhash.h>
#include <linux/random.h>
#include <linux/vmalloc.h>

#include "uapi.h"

#define OP_HASH_LOAD_MAX (OP_HASH_SLOTS / 4 * 3)

static_assert(OP_HASH_SLOTS / 2 + PATH_MAX <= OP_HASH_LOAD_MAX);

static struct op_hash_map *op_map;
static unsigned int op_map_users;
static u32 op_slots_used, op_pool_used;
static u32 op_seed; /* random, so that users cannot choose file names that collide */

static void empty_map(void)
{
	for (u32 i = 0; i < OP_HASH_SLOTS; i++)
		op_map->slots[i] = (struct op_hash_slot){ .parent = OP_HASH_FREE };
	op_map->slots[OP_HASH_ROOT].parent = OP_HASH_ROOT;
	memcpy(op_map->pool, "/", sizeof("/"));
	op_slots_used = 1;
	op_pool_used = sizeof("/");
	op_seed = get_random_u32();
}

int op_hash_get(void)
{
	if (!op_map_users) {
		op_map = vmalloc_user(sizeof(*op_map));
		if (!op_map)
			return -ENOMEM;
		empty_map();
	}
	op_map_users++;
	return 0;
}

void op_hash_put(void)
{
	if (--op_map_users)
		return;
	vfree(op_map);
	op_map = NULL;
}

int op_hash_map(struct vm_area_struct *vma)
{
	return vma->vm_pgoff ? -EINVAL : remap_vmalloc_range(vma, op_map, 0);
}

void op_hash_make_room(void)
{
	if (op_slots_used > OP_HASH_SLOTS / 2 || op_pool_used > OP_HASH_POOL / 2)
		empty_map();
}

/* Moves *@at from a slot to its child of this name, which is added if need be. */
static bool descend(u32 *at, const char *name, size_t size)
{
	u32 i = jhash(name, size, op_seed ^ *at) % OP_HASH_SLOTS;

	for (; op_map->slots[i].parent != OP_HASH_FREE; i = (i + 1) % OP_HASH_SLOTS) {
		const char *known = op_map->pool + op_map->slots[i].name;

		if (i != OP_HASH_ROOT && op_map->slots[i].parent == *at &&
		    !strncmp(known, name, size) && !known[size]) {
			*at = i;
			return true;
		}
	}
	if (op_slots_used == OP_HASH_LOAD_MAX || size >= OP_HASH_POOL - op_pool_used)
		return false;
	memcpy(op_map->pool + op_pool_used, name, size);
	op_map->pool[op_pool_used + size] = '\0';
	op_map->slots[i] = (struct op_hash_slot){ .name = op_pool_used, .parent = *at };
	op_pool_used += size + 1;
	op_slots_used++;
	*at = i;
	return true;
}

bool op_hash_add(const char *name, size_t size, u32 *hash)
{
	const char *end = name + size;

	*hash = name[0] == '/' ? OP_HASH_ROOT : OP_HASH_NONE;
	if (*hash == OP_HASH_NONE)
		return descend(hash, name, size);
	while (name < end) {
		const char *next = memchr(name + 1, '/', end - name - 1) ?: end;

		if (!descend(hash, name + 1, next - name - 1))
			return false;
		name = next;
	}
	return true;
}

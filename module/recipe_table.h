/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Says which recipe each process has, for the driver and the BPF source alike. It has a fixed size
 * and no lock, so any context may look a process up, or note a fork, an exec or an exit. Only calls
 * of op_recipe_table_set() must not overlap.
 */
#ifndef OP_MODULE_RECIPE_TABLE_H
#define OP_MODULE_RECIPE_TABLE_H

#ifdef __KERNEL__
#include <linux/atomic.h>
/* The compiler's own would call a helper in libgcc on arm64, and the kernel has none. */
#define op_recipe_swap(place, from, to) (cmpxchg(place, from, to) == (from))
#else
#include <stddef.h>
#define op_recipe_swap __sync_bool_compare_and_swap
#endif

#include "uapi.h"

#define OP_RECIPE_BUCKETS 8192
#define OP_RECIPE_WAYS 8
/* An owner has this bit, its process ID less what its bucket says, and the slot of its recipe. */
#define OP_RECIPE_OWNED (1U << 31)

/* It is initialised by zeroing. */
struct op_recipe_table {
	__u32 owners[OP_RECIPE_BUCKETS][OP_RECIPE_WAYS];
	struct op_recipe slots[OP_RECIPES_MAX];
	__u8 taken[OP_RECIPES_MAX]; /* the slot may have an owner */
};

static __always_inline __u32 op_recipe_key(__u32 tgid)
{
	return OP_RECIPE_OWNED | tgid / OP_RECIPE_BUCKETS * OP_RECIPES_MAX;
}

static __always_inline int op_recipe_owner_is(__u32 owner, __u32 tgid)
{
	return (owner ^ op_recipe_key(tgid)) < OP_RECIPES_MAX;
}

static __always_inline __u32 op_recipe_owner_at(const __u32 *place)
{
	return *(const volatile __u32 *)place;
}

/* Returns 0 if the process has no recipe. */
static __always_inline __u32 op_recipe_table_owner(const struct op_recipe_table *table, __u32 tgid)
{
	const __u32 *bucket = table->owners[tgid % OP_RECIPE_BUCKETS];

	for (int way = 0; way < OP_RECIPE_WAYS; way++) {
		__u32 owner = op_recipe_owner_at(&bucket[way]);

		if (op_recipe_owner_is(owner, tgid))
			return owner;
	}
	return 0;
}

static __always_inline const struct op_recipe *
op_recipe_table_find(const struct op_recipe_table *table, __u32 tgid)
{
	__u32 owner = op_recipe_table_owner(table, tgid);

	return owner ? &table->slots[owner % OP_RECIPES_MAX] : NULL;
}

/* Replaces each owner that is @tgid, and returns whether there was one. A race can leave two. */
static __always_inline int op_recipe_table_replace(struct op_recipe_table *table, __u32 tgid,
						   __u32 by)
{
	__u32 *bucket = table->owners[tgid % OP_RECIPE_BUCKETS];
	int found = 0;

	for (int way = 0; way < OP_RECIPE_WAYS; way++) {
		__u32 owner = op_recipe_owner_at(&bucket[way]);

		if (op_recipe_owner_is(owner, tgid) && op_recipe_swap(&bucket[way], owner, by))
			found = 1;
	}
	return found;
}

static __always_inline void op_recipe_table_forget(struct op_recipe_table *table, __u32 tgid)
{
	op_recipe_table_replace(table, tgid, 0);
}

/* Returns 0 if the bucket is full. ID 0 stands for all processes outside the pid namespace. */
static __always_inline int op_recipe_table_assign(struct op_recipe_table *table, __u32 tgid,
						  __u32 slot)
{
	__u32 *bucket = table->owners[tgid % OP_RECIPE_BUCKETS], owner = op_recipe_key(tgid) | slot;

	if (!tgid)
		return 0;
	if (op_recipe_table_replace(table, tgid, owner))
		return 1;
	for (int way = 0; way < OP_RECIPE_WAYS; way++)
		if (op_recipe_swap(&bucket[way], 0, owner))
			return 1;
	return 0;
}

static __always_inline void op_recipe_table_inherit(struct op_recipe_table *table, __u32 parent,
						    __u32 child)
{
	__u32 owner = op_recipe_table_owner(table, parent);

	if (owner)
		op_recipe_table_assign(table, child, owner % OP_RECIPES_MAX);
	else
		op_recipe_table_forget(table, child);
}

/* Forks and exits keep no count of a slot's owners, so slots are freed by a sweep. */
static inline void op_recipe_table_sweep(struct op_recipe_table *table)
{
	__builtin_memset(table->taken, 0, sizeof(table->taken));
	for (int bucket = 0; bucket < OP_RECIPE_BUCKETS; bucket++) {
		for (int way = 0; way < OP_RECIPE_WAYS; way++) {
			__u32 owner = op_recipe_owner_at(&table->owners[bucket][way]);

			if (owner)
				table->taken[owner % OP_RECIPES_MAX] = 1;
		}
	}
}

/* Returns the slot that has @recipe, or else a free one, or else OP_RECIPES_MAX. */
static inline __u32 op_recipe_table_slot(const struct op_recipe_table *table,
					 const struct op_recipe *recipe)
{
	__u32 vacant = OP_RECIPES_MAX;

	for (__u32 slot = OP_RECIPES_MAX; slot--;) {
		if (!table->taken[slot])
			vacant = slot;
		else if (table->slots[slot].tag == recipe->tag &&
			 !__builtin_memcmp(&table->slots[slot], recipe, sizeof(*recipe)))
			return slot;
	}
	return vacant;
}

/* Returns 0, and leaves the process with no recipe, if there is no room. */
static inline int op_recipe_table_set(struct op_recipe_table *table, __u32 tgid,
				      const struct op_recipe *recipe)
{
	__u32 slot = op_recipe_table_slot(table, recipe);

	if (slot == OP_RECIPES_MAX) {
		op_recipe_table_sweep(table);
		slot = op_recipe_table_slot(table, recipe);
	}
	if (slot == OP_RECIPES_MAX) {
		op_recipe_table_forget(table, tgid);
		return 0;
	}
	if (!table->taken[slot])
		table->slots[slot] = *recipe;
	table->taken[slot] = 1;
	return op_recipe_table_assign(table, tgid, slot);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules of the addresses seen lately. It grows to a limit, and then starts afresh. */
#ifndef OP_UNWIND_CACHE_H
#define OP_UNWIND_CACHE_H

#include "libop/arch/rule.h"
#include "libop/base/hash.h"
#include "libop/base/vec.h"

struct op_cached {
	uint64_t key;
	uint32_t serial; /* the image's; 0 if the slot is free */
	struct op_rule rule;
} __attribute__((aligned(32)));

struct op_cache {
	struct op_cached *slots;
	size_t n, mask;
	OP_VEC(struct op_step) steps; /* of the rules that are programs */
};

bool op_cache_init(struct op_cache *cache);
void op_cache_deinit(struct op_cache *cache);
/* Returns the cache's copy, which lasts until the next addition. */
const struct op_rule *op_cache_add(struct op_cache *cache, uint32_t serial, uint64_t key,
				   const struct op_rule_draft *draft);

/* The slot that has the key, or else the free one where it belongs. */
static inline struct op_cached *op_cache_slot(const struct op_cache *cache, uint32_t serial,
					      uint64_t key)
{
	for (size_t i = op_hash_mix(serial, key) >> 40;; i++) {
		struct op_cached *slot = &cache->slots[i & cache->mask];

		if (__builtin_expect(slot->key == key && slot->serial == serial, 1) ||
		    !slot->serial)
			return slot;
	}
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A hash table of unwind rules by image and address. It grows to a limit, and is then emptied. */
#ifndef OP_UNWIND_CACHE_H
#define OP_UNWIND_CACHE_H

#include "libop/arch/rule.h"
#include "libop/base/hash.h"
#include "libop/base/vec.h"

struct op_cached_rule {
	uint64_t key;
	uint32_t serial; /* the image's; 0 if the slot is free */
	struct op_rule rule;
	/* Tags of the function, and of the target of the call before the address; 0 if unknown. */
	uint16_t function;
	union {
		uint16_t callee;
		uint16_t epoch; /* for OP_RULE_GENERATED: when the code was read */
	};
} __attribute__((aligned(32)));

struct op_rule_cache {
	struct op_cached_rule *slots;
	size_t n, mask;
	OP_VEC(struct op_step) steps; /* of the rules that are programs */
};

bool op_rule_cache_init(struct op_rule_cache *cache);
void op_rule_cache_deinit(struct op_rule_cache *cache);
/* Returns the cache's copy, which is valid until the next addition. */
struct op_cached_rule *op_rule_cache_add(struct op_rule_cache *cache, uint32_t serial, uint64_t key,
					 const struct op_rule_draft *draft);

/* The slot that has the key, or else the free one where it belongs. */
static inline struct op_cached_rule *op_rule_cache_slot(const struct op_rule_cache *cache,
							uint32_t serial, uint64_t key)
{
	for (size_t i = op_hash_mix(serial, key) >> 40;; i++) {
		struct op_cached_rule *slot = &cache->slots[i & cache->mask];

		if (__builtin_expect(slot->key == key && slot->serial == serial, 1) ||
		    !slot->serial)
			return slot;
	}
}

#endif

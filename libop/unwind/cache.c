// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/cache.h"

/* Slots take at most 8 MB, and steps 1 MB. A C++ compiler shows 10,000 new addresses a second. */
enum {
	SLOTS_MIN = 1 << 11,
	SLOTS_MAX = (8 << 20) / sizeof(struct op_cached_rule),
	STEPS_MAX = 1 << 16,
};

static struct op_cached_rule *new_slots(size_t n)
{
	struct op_cached_rule *slots = aligned_alloc(sizeof(*slots), n * sizeof(*slots));

	return slots ? memset(slots, 0, n * sizeof(*slots)) : NULL;
}

bool op_rule_cache_init(struct op_rule_cache *cache)
{
	*cache = (struct op_rule_cache){ .slots = new_slots(SLOTS_MIN), .mask = SLOTS_MIN - 1 };
	return cache->slots && op_vec_reserve(&cache->steps, OP_STEPS_MAX);
}

void op_rule_cache_deinit(struct op_rule_cache *cache)
{
	free(cache->slots);
	op_vec_deinit(&cache->steps);
}

static void clear(struct op_rule_cache *cache)
{
	memset(cache->slots, 0, (cache->mask + 1) * sizeof(*cache->slots));
	cache->n = cache->steps.n = 0;
}

static bool grow(struct op_rule_cache *cache)
{
	size_t count = cache->mask + 1;
	struct op_cached_rule *old = cache->slots;
	struct op_cached_rule *slots = count < SLOTS_MAX ? new_slots(2 * count) : NULL;

	if (!slots)
		return false;
	cache->slots = slots;
	cache->mask = 2 * count - 1;
	for (const struct op_cached_rule *slot = old; slot < old + count; slot++)
		if (slot->serial)
			*op_rule_cache_slot(cache, slot->serial, slot->key) = *slot;
	free(old);
	return true;
}

static bool make_room(struct op_rule_cache *cache, size_t steps)
{
	return (2 * cache->n <= cache->mask || grow(cache)) &&
	       cache->steps.n + steps <= STEPS_MAX && op_vec_reserve(&cache->steps, steps);
}

static uint16_t tag_of(uint32_t serial, uint64_t offset)
{
	return offset ? op_hash_mix(serial, offset) >> 48 ?: 1 : 0;
}

struct op_cached_rule *op_rule_cache_add(struct op_rule_cache *cache, uint32_t serial, uint64_t key,
					 const struct op_rule_draft *draft)
{
	size_t steps = draft->rule.kind == OP_RULE_PROGRAM ? draft->n_steps + 1 : 0;

	if (!make_room(cache, steps))
		clear(cache);

	struct op_cached_rule *slot = op_rule_cache_slot(cache, serial, key);

	cache->n += !slot->serial;
	*slot = (struct op_cached_rule){ .key = key,
					 .serial = serial,
					 .rule = draft->rule,
					 .function = tag_of(serial, draft->function),
					 .callee = tag_of(serial, draft->callee) };
	if (steps) {
		slot->rule.offset = (int32_t)cache->steps.n;
		memcpy(cache->steps.v + cache->steps.n, draft->steps,
		       draft->n_steps * sizeof(*draft->steps));
		cache->steps.n += steps;
		cache->steps.v[cache->steps.n - 1] = (struct op_step){ .atom = OP_STEP_STOP };
	}
	return slot;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/rules.h"

enum {
	EPOCH_SHIFT = 28, /* a rule from generated code is old after a quarter of a second */
	/* A key with this bit is a hash of more than a site. */
	KEY_HASHED = 8,
};

bool op_rules_init(struct op_rules *rules)
{
	*rules = (struct op_rules){ 0 };
	return op_rule_cache_init(&rules->cache) && op_rule_finder_init(&rules->finder);
}

void op_rules_deinit(struct op_rules *rules)
{
	op_rule_cache_deinit(&rules->cache);
	op_rule_finder_deinit(&rules->finder);
	op_live_code_destroy(rules->live);
}

static uint64_t key_with(struct op_rule_site site, uint64_t more)
{
	return op_hash_mix(op_hash_mix(0, more), op_rule_key(site)) | KEY_HASHED;
}

/* Returns NULL if no record of the jitdump gives a rule. */
static const struct op_cached_rule *recorded_rule(struct op_rules *rules, struct op_rule_site site,
						  uint32_t serial)
{
	struct op_jit_unwind function;
	struct op_rule_draft draft;

	if (site.distrusts_fde || !op_jit_unwind_info(site.image, site.offset - !site.interrupted,
						      rules->finder.time, &function))
		return NULL;

	uint64_t key = key_with(site, function.id);
	const struct op_cached_rule *slot = op_rule_cache_slot(&rules->cache, serial, key);

	if (!slot->serial) {
		if (!op_rule_from_jitdump(rules->finder.cfi[site.word == 8], &function, &site,
					  &draft))
			draft.rule = op_rule_end(OP_END_BAD_RULE);
		slot = op_rule_cache_add(&rules->cache, serial, key, &draft);
	}
	return slot->rule.end == OP_END_BAD_RULE ? NULL : slot;
}

static const struct op_cached_rule *live_rule(struct op_rules *rules, struct op_rule_site site,
					      uint32_t serial)
{
	struct op_cached_rule *slot = op_rule_cache_slot(&rules->cache, serial, op_rule_key(site));
	uint16_t epoch = (uint16_t)(rules->finder.time >> EPOCH_SHIFT);
	struct op_rule_draft draft;

	if (slot->serial && slot->epoch == epoch)
		return slot;
	/* New code seldom has a call that returns to the very address at which old code had one. */
	if (slot->serial && !site.interrupted && !rules->renews_old_rules) {
		rules->used_old_rule = true;
		return slot;
	}
	if (!rules->live)
		rules->live = op_live_code_create();
	/* A process that has exited leaves its old rules as the best that there is. */
	if (op_rule_from_live_code(rules->live, rules->finder.time, &site, &draft) || !slot->serial)
		slot = op_rule_cache_add(&rules->cache, serial, op_rule_key(site), &draft);
	slot->epoch = epoch;
	return slot;
}

const struct op_cached_rule *op_rules_find(struct op_rules *rules, struct op_rule_site site)
{
	uint32_t serial = op_image_serial(site.image);
	struct op_rule_draft draft;

	if (site.word == 4 && !OP_UNWINDS_32_BIT) {
		op_draft_init(&draft);
		draft.rule = op_rule_end(OP_END_INSTRUCTION_SET);
	} else if (op_image_kind(site.image) == OP_IMAGE_JIT) {
		const struct op_cached_rule *recorded = recorded_rule(rules, site, serial);

		rules->generated_at = rules->finder.time;
		site.distrusts_fde = false;
		return recorded ?: live_rule(rules, site, serial);
	} else {
		op_rule_finder_rule(&rules->finder, &site, &draft);
	}
	return op_rule_cache_add(&rules->cache, serial, op_rule_key(site), &draft);
}

bool op_rules_allow_call(struct op_rules *rules, struct op_rule_site caller,
			 struct op_user_frame callee, uint16_t function)
{
	uint32_t serial = op_image_serial(caller.image);
	uint64_t key = key_with(caller, function);
	const struct op_cached_rule *verdict = op_rule_cache_slot(&rules->cache, serial, key);
	struct op_rule_draft draft;

	if (verdict->serial)
		return !verdict->rule.flags;

	enum op_reach reach =
		op_rule_finder_reach(&rules->finder, &caller, callee.image, callee.offset);

	if (reach == OP_REACH_ANYWHERE) {
		op_rule_cache_slot(&rules->cache, serial, op_rule_key(caller))->callee = 0;
		return true;
	}
	op_draft_init(&draft);
	draft.rule.flags = reach == OP_REACH_NEVER ? OP_RULE_NO_CALL : 0;
	return !op_rule_cache_add(&rules->cache, serial, key, &draft)->rule.flags;
}

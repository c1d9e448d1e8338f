/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rule for any address, from the cache or else worked out, and the check of a call. */
#ifndef OP_UNWIND_RULES_H
#define OP_UNWIND_RULES_H

#include "libop/unwind/cache.h"
#include "libop/unwind/generated.h"
#include "libop/unwind/unwind.h"

struct op_rules {
	struct op_rule_cache cache;
	struct op_rule_finder finder;
	struct op_live_code *live; /* created on first use */
	/* The time of the last sample that needed a rule of generated code. */
	uint64_t generated_at;
	/* The rule for a return address in generated code is kept until a stack fails with it. */
	bool used_old_rule, renews_old_rules;
};

/* On failure, for lack of memory, it must still be deinitialised. */
bool op_rules_init(struct op_rules *rules);
void op_rules_deinit(struct op_rules *rules);

static inline uint64_t op_rule_key(struct op_rule_site site)
{
	return site.offset << 4 | (site.distrusts_fde ? 4 : 0) | (site.interrupted ? 2 : 0) |
	       (site.word == 4);
}

const struct op_cached_rule *op_rules_find(struct op_rules *rules, struct op_rule_site site);

/* @serial is that of the site's image. The result is valid until the next call on @rules. */
static inline const struct op_cached_rule *op_rules_get(struct op_rules *rules, uint32_t serial,
							struct op_rule_site site)
{
	const struct op_cached_rule *slot =
		op_rule_cache_slot(&rules->cache, serial, op_rule_key(site));

	if (__builtin_expect(!slot->serial || slot->rule.flags & OP_RULE_GENERATED, 0))
		return op_rules_find(rules, site);
	return slot;
}

/* Whether the call before @caller's address names a function other than that with this tag. */
static inline bool op_rule_calls_another(const struct op_cached_rule *caller, uint16_t function)
{
	return caller->callee != function && caller->callee && function &&
	       !(caller->rule.flags & OP_RULE_GENERATED);
}

/* For such a call: whether tail calls can still have led to @callee, whose tag is @function. */
bool op_rules_allow_call(struct op_rules *rules, struct op_rule_site caller,
			 struct op_user_frame callee, uint16_t function);

#endif

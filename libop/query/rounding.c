// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A stored row may weigh a small fraction of a sample, but folded stacks, pprof and callgrind hold
 * whole numbers, which their readers add up. Rounding each row would inflate or erase a function
 * that has many light stacks. So only an event's total is rounded, and its units are then shared
 * out from the top down: among the functions, each function's among its programs, and so on. Each
 * part gets its exact figure rounded down, and the units that are left over go to some of them.
 *
 * Other sums cut across those levels, such as a caller's total or an interval of the timeline.
 * Each has an account of what rounding owes it, and a unit goes to the part that is owed most.
 */
#include "libop/query/rounding.h"

#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/query/content.h"
#include "libop/query/cpu_time.h"
#include "libop/query/identity.h"

enum share_level {
	BY_FUNCTION,
	BY_APP,
	BY_TASK, /* all that a view without stacks can tell apart within a function */
	BY_FOLDING, /* whether the leaf may be folded, for which every view loads the stack */
	BY_STACK,
	BY_ENTRY, /* the address, the process and the time */
	LEVELS
};

enum {
	/* Parts compete only within a window of this size, which keeps the cost linear. */
	WINDOW_UNITS = 4,
	WINDOW_PARTS = 1024,
	/* Times have accounts for 1, 16 and 256 ticks. */
	TIME_SCALES = 3,
	TIME_SCALE_BITS = 4
};

struct share_item {
	uint64_t keys[LEVELS];
	uint64_t time, leaf; /* these give the order at the last level */
	uint32_t sample;
};

/* A run of the sorted items that have the same keys down to some level. */
struct share_part {
	size_t first, end;
	uint64_t count, rest; /* its whole units, and the weight that is left over */
};

typedef OP_VEC(struct share_part) share_parts;

/* A part in the current window, with its range in rounder.memberships. */
struct share_claim {
	struct share_part *part;
	size_t first, end;
};

enum account_kind {
	OF_APP,
	OF_THREAD_NAME,
	OF_TASK,
	OF_CONTEXT,
	OF_SITE,
	OF_PROCESS,
	OF_FOLDED_TOTAL,
	OF_FOLDED_SELF,
	OF_TIME /* plus the scale */
};

struct account_key {
	uint64_t kind, owner, number;
};

struct share_account {
	double owed;
	size_t joined; /* 1 + the number of the last claim that has it */
};

/* Ranks go by names and addresses, since indexes depend on what was loaded. */
struct site_rank {
	uint32_t function, site;
};

struct rounder {
	const struct op_result *result;
	const struct op_profile *profile;
	uint64_t unit;
	OP_VEC(struct site_rank) sites;
	struct op_content content;
	OP_VEC(struct share_item) items;
	share_parts wholes, parts;
	OP_VEC(uint64_t) values; /* by sample */
	/* The functions' accounts come first, by rank. Those of @account_keys follow. */
	OP_VEC(struct share_account) accounts;
	struct op_table account_keys;
	OP_VEC(struct share_claim) claims;
	OP_VEC(uint32_t) memberships;
	size_t n_claimed;
};

static void rounder_deinit(struct rounder *r)
{
	op_vec_deinit(&r->sites);
	op_content_deinit(&r->content);
	op_vec_deinit(&r->items);
	op_vec_deinit(&r->wholes);
	op_vec_deinit(&r->parts);
	op_vec_deinit(&r->values);
	op_vec_deinit(&r->accounts);
	op_table_deinit(&r->account_keys);
	op_vec_deinit(&r->claims);
	op_vec_deinit(&r->memberships);
}

/* A site, with the function that the session saved for it. No binary is opened for this. */
struct ranked_site {
	const struct op_ident *ident;
	const char *jit_name, *file;
	uint64_t start, offset;
	uint32_t index;
};

static int compare_images(const struct op_ident *a, const struct op_ident *b)
{
	if (a == b)
		return 0;
	return strcmp(a->path, b->path) ?: op_cmp(op_build_key(a), op_build_key(b));
}

static int compare_functions(const struct ranked_site *a, const struct ranked_site *b)
{
	return compare_images(a->ident, b->ident)	?:
		       strcmp(a->jit_name, b->jit_name) ?:
		       strcmp(a->file, b->file)		?:
							  op_cmp(a->start, b->start);
}

OP_DEFINE_ORDER(compare_sites, struct ranked_site,
		compare_functions(a, b) ?: op_cmp(a->offset, b->offset))

static op_must_check struct op_error *rank_sites(struct rounder *r)
{
	op_auto_vec OP_VEC(struct ranked_site) sorted = { 0 };
	struct site_rank rank = { 0 };

	for (uint32_t i = 0; i < r->profile->sites.n; i++) {
		const struct op_site *site = op_site_at(r->profile, i);
		const struct op_profile_image *image = &r->profile->images.v[site->image];
		const struct op_function *saved = op_profile_function(image, site->offset);
		bool by_name = saved && saved->name && image->ident.id_kind == OP_ID_INSTANCE;
		uint64_t start = saved ? saved->start : site->offset;

		OP_TRY(op_vec_push(
			&sorted,
			(struct ranked_site){ .ident = &image->ident,
					      .jit_name = by_name ? saved->name : "",
					      .file = by_name && saved->file ? saved->file : "",
					      .start = by_name ? 0 : start,
					      .offset = site->offset,
					      .index = i }));
	}
	op_vec_sort(&sorted, compare_sites);
	OP_TRY(op_vec_resize(&r->sites, sorted.n));
	for (uint32_t i = 0; i < sorted.n; i++) {
		rank.function += i && compare_functions(&sorted.v[i - 1], &sorted.v[i]);
		rank.site += i && compare_sites(&sorted.v[i - 1], &sorted.v[i]);
		r->sites.v[sorted.v[i].index] = rank;
	}
	return NULL;
}

static const struct op_sample *sample_of(const struct rounder *r, size_t item)
{
	return op_sample_at(r->profile, r->items.v[item].sample);
}

/* Adds an account to the latest claim, once even if the stack recurses. */
static op_must_check struct op_error *join(struct rounder *r, uint32_t account)
{
	if (r->accounts.v[account].joined == r->n_claimed)
		return NULL;
	r->accounts.v[account].joined = r->n_claimed;
	return op_vec_push(&r->memberships, account);
}

static op_must_check struct op_error *join_keyed(struct rounder *r, uint64_t kind,
						 const char *owner, uint64_t number)
{
	struct account_key key = { .kind = kind, .owner = (uintptr_t)owner, .number = number };
	uint32_t index;

	OP_TRY(op_table_intern(&r->account_keys, &key, &index));
	OP_TRY(op_vec_resize(&r->accounts, r->sites.n + r->account_keys.n));
	return join(r, (uint32_t)r->sites.n + index);
}

static bool may_be_folded(const struct rounder *r, const struct op_sample *sample)
{
	return op_result_runtime_site(r->result, sample) != OP_NONE &&
	       !op_image_kind_is_kernel(op_result_site_image(r->result, sample->site)->ident->kind);
}

/* These stacks have accounts of their own, as the others are not loaded for every view. */
static op_must_check struct op_error *join_folded(struct rounder *r, const struct op_sample *sample)
{
	uint32_t own = op_result_runtime_site(r->result, sample);

	for (uint32_t node = sample->caller; node != OP_NONE;
	     node = op_node_at(r->profile, node)->parent)
		OP_TRY(join_keyed(r, OF_FOLDED_TOTAL, NULL,
				  r->sites.v[op_node_at(r->profile, node)->site].function));
	return join_keyed(r, OF_FOLDED_SELF, op_result_site_image(r->result, sample->site)->name,
			  r->sites.v[own].function);
}

/* Lists the accounts of the sums that @sample is in, as far as its level decides them. */
static op_must_check struct op_error *join_accounts(struct rounder *r, enum share_level level,
						    const struct op_sample *sample)
{
	const struct op_context *context = op_context_at(r->profile, sample->context);
	uint64_t tick = sample->time / (r->profile->tick ?: 1);

	switch (level) {
	case BY_APP:
		return join_keyed(r, OF_APP, context->app, 0);
	case BY_TASK:
		OP_TRY(join_keyed(r, OF_THREAD_NAME, context->comm, 0));
		return join_keyed(r, OF_TASK, NULL, r->content.contexts.v[sample->context].task);
	case BY_STACK:
		if (may_be_folded(r, sample))
			return join_folded(r, sample);
		for (uint32_t node = sample->caller; node != OP_NONE;
		     node = op_node_at(r->profile, node)->parent)
			OP_TRY(join(r, r->sites.v[op_node_at(r->profile, node)->site].function));
		OP_TRY(join(r, r->sites.v[sample->site].function));
		return join_keyed(r, OF_CONTEXT, NULL,
				  r->content.contexts.v[sample->context].context);
	case BY_ENTRY:
		for (int scale = 0; r->result->want & OP_WANT_TIMES && scale < TIME_SCALES; scale++)
			OP_TRY(join_keyed(r, OF_TIME + scale, context->app,
					  tick >> scale * TIME_SCALE_BITS));
		if (sample->process)
			OP_TRY(join_keyed(r, OF_PROCESS, NULL, sample->process));
		return join_keyed(r, OF_SITE, NULL, r->content.sites.v[sample->site]);
	default:
		return NULL;
	}
}

static void owe(struct rounder *r, const struct share_claim *claim, double amount)
{
	for (size_t i = claim->first; i < claim->end; i++)
		r->accounts.v[r->memberships.v[i]].owed += amount;
}

static op_must_check struct op_error *add_claim(struct rounder *r, enum share_level level,
						struct share_part *part)
{
	struct share_claim claim = { .part = part, .first = r->memberships.n };

	r->n_claimed++;
	OP_TRY(join_accounts(r, level, sample_of(r, part->first)));
	claim.end = r->memberships.n;
	owe(r, &claim, (double)part->rest / (double)r->unit);
	return op_vec_push(&r->claims, claim);
}

/* Half of the amount by which another unit for @claim would reduce the sum of squared errors. */
static double merit(const struct rounder *r, const struct share_claim *claim)
{
	double sum = (double)claim->part->rest / (double)r->unit;

	for (size_t i = claim->first; i < claim->end; i++)
		sum += r->accounts.v[r->memberships.v[i]].owed - 0.5;
	return sum;
}

/* Gives one more unit each to the @n best claims, and closes the window. */
static void grant(struct rounder *r, uint64_t n)
{
	for (; n && r->claims.n; n--) {
		struct share_claim *best = NULL;
		double most = 0;

		op_vec_each(claim, &r->claims) {
			double gain = merit(r, claim);

			if (!best || gain > most) {
				best = claim;
				most = gain;
			}
		}
		if (!best)
			break;
		best->part->count++;
		owe(r, best, -1);
		*best = r->claims.v[--r->claims.n];
	}
	r->claims.n = r->memberships.n = 0;
}

/* Appends the parts of @whole at @level to r->parts, each with its figure rounded down. */
static op_must_check struct op_error *split(struct rounder *r, enum share_level level,
					    const struct share_part *whole)
{
	for (size_t first = whole->first, end = first; first < whole->end; first = end) {
		uint64_t key = r->items.v[first].keys[level], weight = 0;

		while (end < whole->end && r->items.v[end].keys[level] == key)
			weight += op_sample_worth(r->result, sample_of(r, end++));
		OP_TRY(op_vec_push(&r->parts, (struct share_part){ .first = first,
								   .end = end,
								   .count = weight / r->unit,
								   .rest = weight % r->unit }));
	}
	return NULL;
}

/*
 * Shares out the units of @whole. A running sum of the parts' remainders says how many fall to each
 * window, so that any run of windows is off by less than 1. Each function is a window by itself.
 */
static op_must_check struct op_error *share_out(struct rounder *r, enum share_level level,
						const struct share_part *whole)
{
	size_t first = r->parts.n;
	uint64_t floors = 0, rests = 0, window = 0;

	OP_TRY(split(r, level, whole));
	for (size_t i = first; i < r->parts.n; i++) {
		floors += r->parts.v[i].count;
		rests += r->parts.v[i].rest;
	}

	/* Start the sum where it will round in the direction that was chosen for @whole. */
	uint64_t carry = level == BY_FUNCTION			 ? r->unit / 2 :
			 floors + rests / r->unit < whole->count ? r->unit - 1 :
								   0;

	for (size_t i = first; i < r->parts.n; i++) {
		struct share_part *part = &r->parts.v[i];

		if (part->rest)
			OP_TRY(add_claim(r, level, part));
		window += part->rest;
		if (level != BY_FUNCTION && i + 1 < r->parts.n && window / r->unit < WINDOW_UNITS &&
		    r->claims.n < WINDOW_PARTS)
			continue;
		carry += window;
		grant(r, carry / r->unit);
		carry %= r->unit;
		window = 0;
	}
	return NULL;
}

static int compare_items(const void *left, const void *right)
{
	const struct share_item *a = left, *b = right;
	int order = 0;

	for (enum share_level level = 0; !order && level < BY_ENTRY; level++)
		order = op_cmp(a->keys[level], b->keys[level]);
	return order ?: op_cmp(a->time, b->time) ?: op_cmp(a->leaf, b->leaf);
}

static op_must_check struct op_error *list_items(struct rounder *r, uint32_t event)
{
	/* An inlined function is a set of sites, and no stacks are needed to find it. */
	bool by_site = r->result->want & OP_WANT_INLINES;

	r->items.n = 0;
	for (uint32_t i = 0; i < r->profile->samples.n; i++) {
		const struct op_sample *sample = op_sample_at(r->profile, i);
		struct site_rank site = r->sites.v[sample->site];
		struct op_context_rank context = r->content.contexts.v[sample->context];
		struct share_item item = { .time = sample->time, .sample = i };

		if (op_context_at(r->profile, sample->context)->event != event)
			continue;
		item.leaf = op_content_of_leaf(&r->content, r->profile, sample);
		item.keys[BY_FUNCTION] = by_site ? site.site : site.function;
		item.keys[BY_APP] = context.app;
		item.keys[BY_TASK] = context.task;
		item.keys[BY_FOLDING] = may_be_folded(r, sample);
		item.keys[BY_STACK] =
			op_hash_mix(r->content.paths.v[sample->caller + 1], context.context);
		item.keys[BY_ENTRY] = i;
		OP_TRY(op_vec_push(&r->items, item));
	}
	op_vec_sort(&r->items, compare_items);
	return NULL;
}

static op_must_check struct op_error *round_event(struct rounder *r, uint32_t event)
{
	if (!r->sites.n) {
		OP_TRY(rank_sites(r));
		OP_TRY(op_content_init(&r->content, r->profile));
		OP_TRY(op_vec_resize(&r->values, r->profile->samples.n));
	}
	OP_TRY(list_items(r, event));
	op_table_clear(&r->account_keys);
	r->accounts.n = r->parts.n = 0;
	OP_TRY(op_vec_resize(&r->accounts, r->sites.n));
	OP_TRY(op_vec_push(&r->parts, (struct share_part){ .end = r->items.n }));
	for (enum share_level level = 0; level < LEVELS; level++) {
		share_parts spare = r->wholes;

		r->wholes = r->parts;
		r->parts = spare;
		r->parts.n = 0;
		/* Parts that leave no choice go first, so that the others can make up for them. */
		for (int pass = 0; pass < 2; pass++)
			op_vec_each(whole, &r->wholes)
				if (pass == (r->items.v[whole->first].keys[level] !=
					     r->items.v[whole->end - 1].keys[level]))
					OP_TRY(share_out(r, level, whole));
	}
	op_vec_each(part, &r->parts)
		r->values.v[r->items.v[part->first].sample] = part->count;
	return NULL;
}

struct op_error *op_round_entries(struct op_result *result, const uint64_t *units)
{
	const struct op_profile *profile = &result->profile;
	op_cleanup(rounder_deinit) struct rounder r = {
		.result = result,
		.profile = profile,
		.account_keys = OP_TABLE_INIT(struct account_key, sizeof(struct account_key)),
	};
	op_auto_vec OP_VEC(bool) fractional = { 0 };

	OP_TRY(op_vec_resize(&fractional, profile->events.n));
	op_vec_each(entry, &result->entries) {
		const struct op_sample *sample = op_sample_at(profile, entry->sample);
		uint32_t event = op_context_at(profile, sample->context)->event;
		uint64_t worth = op_sample_worth(result, sample);

		entry->value = units[event] ? worth / units[event] : sample->count;
		fractional.v[event] |= units[event] && worth % units[event];
	}
	for (uint32_t event = 0; event < fractional.n; event++) {
		if (!fractional.v[event])
			continue;
		r.unit = units[event];
		OP_TRY(round_event(&r, event));
		op_vec_each(entry, &result->entries)
			if (op_context_at(profile, entry->context)->event == event)
				entry->value = r.values.v[entry->sample];
	}
	return NULL;
}

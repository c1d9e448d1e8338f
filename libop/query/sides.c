// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/sides.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/query/content.h"
#include "libop/query/steps.h"

#define NAME_TWO "name two sessions, as in { session:previous } { session:current }"

static op_must_check struct op_error *check_columns(const struct op_result *old,
						    const struct op_result *new)
{
	if (old->columns.n != new->columns.n)
		return op_error_new(EINVAL, "select one event with event:, and use --merge=all",
				    "cannot compare %zu columns with %zu", old->columns.n,
				    new->columns.n);
	for (size_t i = 0; i < new->columns.n; i++) {
		const struct op_event *a = old->columns.v[i].event, *b = new->columns.v[i].event;

		if (strcmp(a->name, b->name) != 0 || a->count != b->count)
			return op_error_new(EINVAL, "record both with the same events and counts",
					    "cannot compare %s:%" PRIu64 " with %s:%" PRIu64,
					    a->name, a->count, b->name, b->count);
	}
	return NULL;
}

/* How many locations are in both lists. Neither list names one twice. */
static size_t count_shared(const struct op_words *a, const struct op_words *b)
{
	size_t shared = 0;
	struct stat st;

	op_vec_each(path, a) {
		if (op_is_fleet_url(*path))
			shared += op_words_have(b, *path);
		else if (!stat(*path, &st))
			op_vec_each(other, b)
				shared += op_is_same_file(*other, &st);
	}
	return shared;
}

static bool has_all(const struct op_words *words, const struct op_words *wanted)
{
	op_vec_each(word, wanted)
		if (!op_words_have(words, *word))
			return false;
	return true;
}

static bool are_same_words(const struct op_words *a, const struct op_words *b)
{
	return has_all(a, b) && has_all(b, a);
}

static bool are_same_filters(const struct op_query *a, const struct op_query *b)
{
	return are_same_words(&a->include_symbols, &b->include_symbols) &&
	       are_same_words(&a->exclude_symbols, &b->exclude_symbols) &&
	       !strcmp(a->focus ?: "", b->focus ?: "") &&
	       !strcmp(a->ignore ?: "", b->ignore ?: "") &&
	       a->exclude_dependent == b->exclude_dependent;
}

/* Compares the tags from @first on, but for the times. */
static bool are_same_selections(const struct op_selection *a, const struct op_selection *b,
				enum op_tag first)
{
	for (enum op_tag tag = first; tag < OP_TAGS; tag++)
		if (tag != OP_TAG_SINCE && tag != OP_TAG_UNTIL &&
		    !are_same_words(&a->values[tag], &b->values[tag]))
			return false;
	return true;
}

static bool times_overlap(const struct op_selection *a, const struct op_selection *b)
{
	return op_max(a->since, b->since) < op_min(a->until ?: UINT64_MAX, b->until ?: UINT64_MAX);
}

static uint64_t hash_site(uint64_t hash, const struct op_profile *profile, uint32_t index)
{
	const struct op_site *site = op_site_at(profile, index);

	return op_hash_mix(op_content_of_text(hash, profile->images.v[site->image].ident.path),
			   site->offset);
}

/* A hash of the selected samples, which depends neither on their order nor on what else was read. */
static op_must_check struct op_error *fingerprint(const struct op_result *result, bool with_callers,
						  uint64_t *sum)
{
	const struct op_profile *profile = &result->profile;
	op_auto_free uint64_t *callers = calloc(profile->nodes.n + 1UL, sizeof(uint64_t));

	/* The hash of a node is at its index plus 1, to which OP_NONE wraps as 0. */
	OP_TRY_ALLOC(callers);
	for (uint32_t i = 0; with_callers && i < profile->nodes.n; i++)
		callers[i + 1] = hash_site(callers[op_node_at(profile, i)->parent + 1], profile,
					   op_node_at(profile, i)->site);
	*sum = 0;
	op_vec_each(entry, &result->entries) {
		const struct op_sample *sample = op_sample_at(profile, entry->sample);
		const struct op_context *c = op_context_at(profile, entry->context);
		const char *const texts[] = { c->app, c->comm, c->cgroup,
					      profile->origins.v[c->origin].host };
		uint64_t hash = hash_site(callers[sample->caller + 1], profile, entry->site);

		for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++)
			hash = op_content_of_text(hash, texts[i]);
		*sum += sample->weight * op_hash_mix(hash, (uint64_t)c->tid << 32 | c->cpu);
	}
	return NULL;
}

/* Sets *@same if both sides selected equal samples. */
static op_must_check struct op_error *compare_samples(const struct op_result *result, bool *same)
{
	/* One side may have needed stacks for its filter, and the other not. */
	bool with_callers = !((result->old->want ^ result->want) & OP_WANT_STACKS);
	uint64_t before, after;

	OP_TRY(fingerprint(result->old, with_callers, &before));
	OP_TRY(fingerprint(result, with_callers, &after));
	*same = before == after;
	return NULL;
}

static op_must_check struct op_error *check_distinct(struct op_result *result,
						     const struct op_selection *spec,
						     const struct op_selection *old_spec)
{
	const struct op_result *old = result->old;
	size_t shared = count_shared(&old->sessions, &result->sessions);
	bool same_sessions = shared == old->sessions.n && shared == result->sessions.n;
	bool same_words =
		are_same_selections(old_spec, spec,
				    result->profile.traits & OP_MANY_HOSTS ? OP_TAG_SESSION :
									     OP_TAG_IMAGE) &&
		are_same_filters(old->query, result->query);
	bool same_samples = false;

	if (!result->sessions.n || !old->sessions.n || !times_overlap(old_spec, spec))
		return NULL;
	/* Go by the words first, since a live session can grow between the two readings. */
	if (same_sessions && same_words && old_spec->since == spec->since &&
	    old_spec->until == spec->until)
		return op_error_new(EINVAL, NAME_TWO, "the session %s is compared with itself",
				    result->sessions.v[0]);
	/* Two recordings may have equal samples, but only a copy also starts in the same instant. */
	if (same_sessions || old->profile.start == result->profile.start)
		OP_TRY(compare_samples(result, &same_samples));
	if (same_samples && same_sessions)
		return op_error_new(
			EINVAL, "select other samples on each side, or " NAME_TWO,
			"both sides select the same samples, so %s is compared with itself",
			result->sessions.v[0]);
	if (same_samples)
		return op_error_new(EINVAL, "record each side on its own",
				    "%s and %s hold one recording, which is compared with itself",
				    old->sessions.v[0], result->sessions.v[0]);
	if (shared && same_words && result->want & OP_WANT_VERDICT)
		op_result_warn(
			result,
			op_error_new(EINVAL,
				     "give each its own sessions, or end the old one with until:",
				     "the sides overlap, which makes any change look smaller"));
	return NULL;
}

struct op_error *op_check_sides(struct op_result *result, const struct op_selection *spec,
				const struct op_selection *old_spec)
{
	OP_TRY(check_columns(result->old, result));

	struct op_error *same = check_distinct(result, spec, old_spec);

	/* OProfile prints a table of zeros, and succeeds. */
	if (!same || result->want & OP_WANT_VERDICT)
		return same;
	op_result_warn(result, same);
	return NULL;
}

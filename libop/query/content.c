// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/content.h"

#include <xxhash.h>

#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/query/identity.h"

/* Each run numbers a runtime's functions anew, so those go by their names. */
static uint64_t hash_site(const struct op_profile_image *image, uint64_t offset)
{
	const struct op_ident *ident = &image->ident;
	uint64_t hash = op_content_of_text(op_build_key(ident), ident->path);

	if (ident->kind != OP_IMAGE_RUNTIME)
		return op_hash_mix(XXH3_64bits_withSeed(ident->id, ident->id_size, hash), offset);

	const struct op_function *function = op_profile_function(image, offset);

	if (function && function->name)
		hash = op_hash_mix(op_content_of_text(op_content_of_text(hash, function->name),
						      function->file),
				   function->line);
	return op_hash_mix(hash, op_runtime_line(offset));
}

struct ranked_context {
	const struct op_context *context;
	const char *event, *host;
};

static int compare_tasks(const struct op_context *a, const struct op_context *b)
{
	int order = strcmp(a->app, b->app) ?: strcmp(a->comm, b->comm);

	order = order ?: op_cmp(a->tgid, b->tgid) ?: op_cmp(a->tid, b->tid);
	order = order ?: op_cmp(a->cpu, b->cpu) ?: strcmp(a->cgroup, b->cgroup);
	return order ?: strcmp(a->started_as, b->started_as);
}

static int compare_rest(const struct ranked_context *a, const struct ranked_context *b)
{
	int order = strcmp(a->host, b->host) ?: strcmp(a->event, b->event);

	order = order						 ?:
			op_cmp(a->context->end, b->context->end) ?:
			op_cmp(a->context->tag, b->context->tag);
	return order ?: strcmp(a->context->probe, b->context->probe);
}

OP_DEFINE_ORDER(compare_contexts, struct ranked_context,
		compare_tasks(a->context, b->context) ?: compare_rest(a, b))

static op_must_check struct op_error *rank_contexts(struct op_content *content,
						    const struct op_profile *profile)
{
	op_auto_vec OP_VEC(struct ranked_context) sorted = { 0 };
	struct op_context_rank rank = { 0 };

	op_table_each(const struct op_context, context, &profile->contexts)
		OP_TRY(op_vec_push(&sorted,
				   (struct ranked_context){
					   .context = context,
					   .event = profile->events.v[context->event].name,
					   .host = profile->origins.v[context->origin].host }));
	op_vec_sort(&sorted, compare_contexts);
	OP_TRY(op_vec_resize(&content->contexts, sorted.n));
	op_vec_each(ranked, &sorted) {
		if (ranked > sorted.v) {
			rank.app += ranked[-1].context->app != ranked->context->app;
			rank.task += !!compare_tasks(ranked[-1].context, ranked->context);
			rank.context += !!compare_contexts(ranked - 1, ranked);
		}
		content->contexts.v[op_table_index(&profile->contexts, ranked->context)] = rank;
	}
	return NULL;
}

struct op_error *op_content_init(struct op_content *content, const struct op_profile *profile)
{
	op_table_each(const struct op_site, site, &profile->sites)
		OP_TRY(op_vec_push(&content->sites,
				   hash_site(&profile->images.v[site->image], site->offset)));
	OP_TRY(op_vec_push(&content->paths, 0));
	op_table_each(const struct op_node, node, &profile->nodes) {
		uint64_t path = op_hash_mix(content->paths.v[node->parent + 1],
					    content->sites.v[node->site]);

		OP_TRY(op_vec_push(&content->paths, path));
	}
	return rank_contexts(content, profile);
}

void op_content_deinit(struct op_content *content)
{
	op_vec_deinit(&content->sites);
	op_vec_deinit(&content->paths);
	op_vec_deinit(&content->contexts);
}

uint64_t op_content_of_leaf(const struct op_content *content, const struct op_profile *profile,
			    const struct op_sample *sample)
{
	const struct op_profile_process *process = op_sample_process(profile, sample);
	uint64_t hash = content->sites.v[sample->site];

	if (!process)
		return hash;
	hash = op_hash_mix(op_hash_mix(op_hash_mix(hash, process->pid), process->uid),
			   process->started);
	return op_content_of_text(op_content_of_text(hash, process->comm), process->command_line);
}

#define ORDER_KEYS 6

struct ordered_entry {
	uint64_t keys[ORDER_KEYS];
	uint32_t index;
};

static int compare_entries(const void *left, const void *right)
{
	const struct ordered_entry *a = left, *b = right;
	size_t i = 0;

	while (i < ORDER_KEYS - 1 && a->keys[i] == b->keys[i])
		i++;
	return op_cmp(a->keys[i], b->keys[i]);
}

/*
 * The keys that a fleet may sum over, such as the host and the address, come last. So the order of
 * applications, stacks and functions is the same whether or not it did.
 */
static struct ordered_entry place_of(const struct op_content *content,
				     const struct op_profile *profile,
				     const struct op_sample *sample)
{
	const struct op_site *site = op_site_at(profile, sample->site);
	const struct op_profile_image *image = &profile->images.v[site->image];
	const struct op_function *function = op_profile_function(image, site->offset);
	struct op_context_rank rank = content->contexts.v[sample->context];

	return (struct ordered_entry){ .keys = {
					       rank.app,
					       op_hash_mix(content->paths.v[sample->caller + 1],
							   op_context_at(profile, sample->context)
								   ->end),
					       hash_site(image, function && function->name ?
									function->start :
									site->offset),
					       rank.context,
					       op_content_of_leaf(content, profile, sample),
					       sample->time,
				       } };
}

struct op_error *op_order_entries(struct op_result *result)
{
	op_cleanup(op_content_deinit) struct op_content content = { 0 };
	op_auto_vec OP_VEC(struct ordered_entry) order = { 0 };
	op_auto_vec typeof(result->entries) before = result->entries;

	result->entries = (typeof(before)){ 0 };
	OP_TRY(op_content_init(&content, &result->profile));
	op_vec_each(entry, &before) {
		struct ordered_entry ordered = place_of(
			&content, &result->profile, op_sample_at(&result->profile, entry->sample));

		ordered.index = (uint32_t)(entry - before.v);
		OP_TRY(op_vec_push(&order, ordered));
	}
	op_vec_sort(&order, compare_entries);
	op_vec_each(ordered, &order)
		OP_TRY(op_vec_push(&result->entries, before.v[ordered->index]));
	return NULL;
}

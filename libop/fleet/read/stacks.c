// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads the stacks that the sums refer to, from the cache or else from the server. */
#include "libop/fleet/read/cache.h"
#include "libop/fleet/read/load.h"
#include "libop/store/format.h"

/* The keys are sorted, so each statement reads another part of the table. */
#define STACKS_AT_ONCE 20000

struct stack_loader {
	struct op_fleet_load *load;
	struct op_stack_cache cache;
	op_fleet_frame_vec frames;
	/* The nodes that have been made, by the keys of their stacks. */
	struct op_table nodes;
	op_number_vec keys;
};

struct node_link {
	uint64_t key;
	uint32_t node;
};

static void loader_deinit(struct stack_loader *s)
{
	op_stack_cache_close(&s->cache);
	op_vec_deinit(&s->frames);
	op_table_deinit(&s->nodes);
	op_vec_deinit(&s->keys);
}

/* Most of a stack is shared with others, so this looks for the longest start that has a node. */
static op_must_check struct op_error *add_stack(struct stack_loader *s, struct op_fleet_link *link)
{
	uint32_t node = OP_NONE, site;
	size_t depth = s->frames.n;

	s->keys.n = 0;
	op_vec_each(frame, &s->frames)
		OP_TRY(op_vec_push(
			&s->keys,
			op_fleet_stack_key(s->keys.n ? s->keys.v[s->keys.n - 1] : 0, *frame)));
	for (uint32_t found; depth; depth--) {
		found = op_table_find(&s->nodes, &s->keys.v[depth - 1]);
		if (found != OP_NONE) {
			node = ((const struct node_link *)op_table_at(&s->nodes, found))->node;
			break;
		}
	}
	for (; depth < s->frames.n; depth++) {
		struct node_link *made = op_table_put(&s->nodes, &s->keys.v[depth], NULL);

		OP_TRY_ALLOC(made);
		OP_TRY(op_fleet_site(s->load, s->frames.v[depth], &site));
		OP_TRY(op_profile_node(s->load->profile, node, site, &node));
		made->node = node;
	}
	link->index = node;
	return NULL;
}

static op_must_check struct op_error *load_cached(struct stack_loader *s)
{
	op_auto_vec op_cached_stack_vec found = { 0 };

	OP_TRY(op_stack_cache_find(&s->cache, &s->load->stacks, &found));
	op_vec_each(cached, &found) {
		struct op_fleet_link *link = op_fleet_link_of(&s->load->stacks, cached->key, 0);

		if (link->index == OP_NONE && op_stack_cache_read(&s->cache, cached, &s->frames))
			OP_TRY(add_stack(s, link));
	}
	return NULL;
}

/* A row whose frames do not have its key is left out, so it cannot put a false frame in a report. */
static op_must_check struct op_error *read_stack(struct stack_loader *s, struct op_reader *r)
{
	struct op_fleet_link *link = op_fleet_link_of(&s->load->stacks, op_read_u64(r), 0);
	struct op_reader images = op_read_array(r, 8), offsets = op_read_array(r, 8);

	if (!link || link->index != OP_NONE || images.size / 8 > OP_STACK_DEPTH_MAX)
		return NULL;
	for (s->frames.n = 0; op_reader_left(&images);)
		OP_TRY(op_vec_push(&s->frames,
				   (struct op_fleet_frame){ .image = op_read_u64(&images),
							    .offset = op_read_u64(&offsets) }));
	if (op_fleet_frames_key(&s->frames) != link->key)
		return NULL;
	op_stack_cache_add(&s->cache, link->key, &s->frames);
	return add_stack(s, link);
}

static op_must_check struct op_error *fetch(struct stack_loader *s, const uint64_t *keys, size_t n)
{
	struct op_fleet_client *client = &s->load->client;
	struct op_fleet_rows rows;

	op_sql(client, "SELECT hash, frames.image, frames.offset FROM stacks WHERE ");
	op_fleet_put_days(s->load);
	op_sql(client, " AND hash IN (");
	op_put_numbers(&client->sql, keys, n);
	op_sql(client, ") LIMIT 1 BY hash");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(read_stack(s, &rows.r));
	op_stack_cache_write(&s->cache);
	return op_fleet_rows_end(client, &rows);
}

struct op_error *op_fleet_load_stacks(struct op_fleet_load *load)
{
	op_auto_vec op_number_vec missing = { 0 };

	op_vec_each(sum, &load->sums)
		if (sum->stack)
			OP_TRY(op_fleet_add_link(
				&load->stacks,
				(struct op_fleet_link){ .key = sum->stack, .index = OP_NONE }));
	if (!load->stacks.n)
		return NULL;

	op_cleanup(loader_deinit) struct stack_loader s = {
		.load = load, .nodes = OP_TABLE_INIT(struct node_link, sizeof(uint64_t))
	};

	op_stack_cache_open(&s.cache);
	OP_TRY(load_cached(&s));
	op_table_each(const struct op_fleet_link, link, &load->stacks)
		if (link->index == OP_NONE)
			OP_TRY(op_vec_push(&missing, link->key));
	op_numbers_sort(&missing);
	for (size_t done = 0; done < missing.n; done += STACKS_AT_ONCE) {
		op_progress(load->request->notices, "fetching stacks", done, missing.n);
		OP_TRY(fetch(&s, missing.v + done,
			     op_min(missing.n - done, (size_t)STACKS_AT_ONCE)));
	}
	return NULL;
}

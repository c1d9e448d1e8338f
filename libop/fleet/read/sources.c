// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the hosts and runs that a request wants, and gives them their origins and events. */
#include "libop/fleet/read/load.h"
#include "libop/profile/host_labels.h"
#include "libop/store/fields.h"

static const char *read_labels(struct op_reader *r, struct op_strings *pool)
{
	op_auto_buffer struct op_buffer labels = { 0 };
	uint64_t n = op_read_varint(r);
	struct op_reader keys = *r;

	for (uint64_t i = 0; i < n && !r->failed; i++)
		op_read_column(r);
	if (op_read_varint(r) != n)
		op_reader_fail(r);
	for (; n && !r->failed; n--) {
		const char *key = op_read_pooled(&keys, pool);

		op_put_host_label(&labels, key, op_read_pooled(r, pool));
	}
	return labels.failed ? NULL : op_strings_add(pool, op_buffer_text(&labels));
}

/* A description that cannot be read leaves a source that has only a name. */
static op_must_check struct op_error *
describe(struct op_fleet_load *load, struct op_reader description, struct op_fleet_source *source)
{
	struct op_origin *origin = &source->origin;
	const char **const texts[] = { &origin->source,	  &origin->cpu_name,
				       &origin->cpu_type, &origin->kernel_release,
				       &origin->vmlinux,  &origin->command };

	op_read_origin(&description, origin);
	for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++)
		OP_TRY_ALLOC(*texts[i] = op_strings_add(&load->profile->strings, *texts[i]));
	source->events_at = load->events.n;
	for (uint64_t n = op_read_varint(&description);
	     n && source->n_events < OP_SEGMENT_EVENTS_MAX; n--) {
		struct op_event event;

		op_read_event(&description, &event);
		if (description.failed)
			break;
		OP_TRY(op_vec_push(&load->events, event));
		source->n_events++;
	}
	return NULL;
}

static op_must_check struct op_error *read_source(struct op_fleet_load *load, struct op_reader *r)
{
	const struct op_load_request *request = load->request;
	struct op_strings *pool = &load->profile->strings;
	struct op_fleet_source source = { .key = op_read_u64(r) };
	const char *host = op_read_pooled(r, pool), *session = op_read_pooled(r, pool);
	const char *labels = read_labels(r, pool);

	OP_TRY_ALLOC(labels);
	OP_TRY(describe(load, op_read_column(r), &source));
	source.host_id = op_key_text(0, host);
	source.origin.host = host;
	source.origin.session = session;
	source.origin.labels = labels;
	if (request->want_origin && !request->want_origin(request->data, &source.origin)) {
		load->events.n = source.events_at;
		load->all_sources = false;
		return NULL;
	}
	OP_TRY(op_fleet_add_link(
		&load->source_links,
		(struct op_fleet_link){ .key = source.key, .index = (uint32_t)load->sources.n }));
	return op_vec_push(&load->sources, source);
}

struct op_error *op_fleet_find_sources(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT hash, any(host) AS name, any(session), any(labels.key), any(labels.value), "
	       "any(description) FROM sources GROUP BY hash ORDER BY name, min(first_ns), hash");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(read_source(load, &rows.r));
	return op_fleet_rows_end(client, &rows);
}

size_t op_fleet_count_hosts(const struct op_fleet_load *load)
{
	const char *last = NULL;
	size_t n = 0;

	op_vec_each(source, &load->sources) {
		n += source->precedence && source->origin.host != last;
		last = source->precedence ? source->origin.host : last;
	}
	return n;
}

/* Sources may be pooled if reports treat their samples alike, and give the same advice on them. */
struct pool_key {
	const char *source, *vmlinux;
	uint64_t cpu_khz;
	uint32_t flags, depth, stack_size, unused;
	uint32_t origin;
};

static struct pool_key pool_key_of(const struct op_fleet_load *load,
				   const struct op_fleet_source *source)
{
	const struct op_origin *origin = &source->origin;
	struct pool_key key = { .source = origin->source,
				.vmlinux = origin->vmlinux,
				.flags = origin->flags,
				.depth = origin->depth,
				.stack_size = origin->stack_size };

	/* The clock's speed matters only where CPU time is estimated from it. */
	for (size_t i = 0; i < source->n_events && !(origin->flags & OP_HAS_CPU_TIME); i++)
		if (op_event_is_cycles(&load->events.v[source->events_at + i]))
			key.cpu_khz = origin->cpu_khz;
	return key;
}

struct op_error *op_fleet_load_origins(struct op_fleet_load *load)
{
	op_cleanup(op_table_deinit) struct op_table pools =
		OP_TABLE_INIT(struct pool_key, offsetof(struct pool_key, origin));
	op_auto_vec op_number_vec from = { 0 }, to = { 0 };
	bool added, has_one_pool = true;
	uint32_t index;

	op_vec_each(source, &load->sources) {
		if (!source->precedence && !load->request->survey_segments)
			continue;
		OP_TRY(op_profile_origin(load->profile, &source->origin, &source->pool));
		for (size_t i = 0; i < source->n_events; i++)
			OP_TRY(op_profile_event(load->profile,
						&load->events.v[source->events_at + i], &index));

		struct pool_key key = pool_key_of(load, source),
				*pool = op_table_put(&pools, &key, &added);

		OP_TRY_ALLOC(pool);
		if (added) {
			struct op_origin origin = source->origin;

			origin.host = load->merges_hosts ? OP_SEVERAL_HOSTS : origin.host;
			OP_TRY(op_profile_origin(load->profile, &origin, &pool->origin));
		}
		source->pool =
			load->shown.pooled || load->merges_hosts ? pool->origin : source->pool;
		OP_TRY(op_vec_push(&from, source->key));
		OP_TRY(op_vec_push(&to, source->pool));
		has_one_pool &= source->pool == *to.v;
	}
	/* The server is slow to plan a long list, and hosts are mostly alike. */
	if (to.n && has_one_pool)
		op_put_numbers(&load->pools, to.v, 1);
	else
		op_put_mapping(&load->pools, "source", &from, &to, UINT32_MAX);
	return op_buffer_error(&load->pools);
}

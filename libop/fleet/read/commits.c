// SPDX-License-Identifier: GPL-2.0-or-later
/* Selects the commits of a request, and loads all that they say apart from their samples. */
#include <inttypes.h>

#include "libop/fleet/read/load.h"

/* The earliest and the latest end among a host's commits, or among its news. */
struct host_ends {
	uint64_t host_id, are_commits;
	uint64_t first, last;
};

/* Reads what one shard has of one host. @seen has the ends of those before it. */
static op_must_check struct op_error *read_holding(struct op_fleet_load *load, struct op_reader *r,
						   struct op_table *seen)
{
	struct host_ends ends = { .host_id = op_read_u64(r) };
	bool added;

	ends.are_commits = op_read_u8(r);

	uint64_t n = op_read_u64(r), start = op_read_u64(r);

	ends.first = op_read_u64(r);
	ends.last = op_read_u64(r);

	struct host_ends *others = op_table_put(seen, &ends, &added);

	OP_TRY_ALLOC(others);
	load->shards_overlap |= !added && ends.first <= others->last && others->first <= ends.last;
	others->first = added ? ends.first : op_min(others->first, ends.first);
	others->last = op_max(others->last, ends.last);
	if (!ends.are_commits) {
		load->n_news += n;
		return NULL;
	}
	load->n_commits += n;
	load->minutes.first = op_min(load->minutes.first, op_fleet_minute(ends.first));
	load->minutes.last = op_max(load->minutes.last, op_fleet_minute(ends.last));
	load->span.start = op_min(load->span.start,
				  op_max(start / OP_NS_PER_S * OP_NS_PER_S, load->request->since));
	load->span.end =
		op_max(load->span.end, op_min(ends.last + 1, load->request->until ?: UINT64_MAX));
	return NULL;
}

struct op_error *op_fleet_find_commits(struct op_fleet_load *load)
{
	op_cleanup(op_table_deinit) struct op_table seen =
		OP_TABLE_INIT(struct host_ends, offsetof(struct host_ends, first));
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	if (!load->sources.n && !load->all_sources)
		return NULL;
	op_sql(client,
	       "SELECT host_id, toUInt8(kind = 0) AS commit, count(), min(start_ns), min(end_ns), max(end_ns) FROM commits WHERE ");
	OP_TRY(op_fleet_put_time_range(load, op_fleet_possible_minutes(load->request)));
	op_sql(client, " GROUP BY host_id, commit SETTINGS distributed_group_by_no_merge = 1");
	OP_TRY(op_fleet_select(client, &rows));
	load->minutes.first = load->span.start = UINT64_MAX;
	while (op_fleet_next(&rows))
		OP_TRY(read_holding(load, &rows.r, &seen));
	return op_fleet_rows_end(client, &rows);
}

static op_must_check struct op_error *read_stats(struct op_fleet_load *load, struct op_reader *r,
						 const struct op_fleet_source *source)
{
	struct op_reader keys = op_read_array(r, 2), values = op_read_array(r, 8);

	while (source && op_reader_left(&keys))
		OP_TRY(op_vec_push(&load->stats,
				   (struct op_fleet_stat){ .source = source,
							   .key = op_read_u16(&keys),
							   .value = op_read_u64(&values) }));
	return NULL;
}

static void read_head(struct op_fleet_load *load, struct op_reader *r,
		      struct op_fleet_source *source, const char **damaged)
{
	struct op_profile *profile = load->profile;
	struct head {
		uint64_t precedence, start, end, samples, lost, tick, entries, flags, first_edge,
			last_edge;
	} head;
	const void *bytes = op_read_bytes(r, sizeof(head));

	if (!source || !bytes)
		return;
	memcpy(&head, bytes, sizeof(head));
	source->precedence = head.precedence;
	source->start = op_max(head.start, load->request->since);
	source->end = op_min(head.end, load->request->until ?: UINT64_MAX);
	source->samples = head.samples;
	source->lost += head.lost;
	profile->start = op_min(profile->start ?: UINT64_MAX, source->start);
	profile->end = op_max(profile->end, source->end);
	profile->tick = op_max(profile->tick, head.tick);
	profile->command_lines_denied |=
		load->request->processes && head.flags & OP_FLEET_NO_COMMAND_LINES;
	load->n_entries += head.entries;
	load->edges.first = op_max(load->edges.first, head.first_edge);
	load->edges.last = op_min(load->edges.last, head.last_edge ?: UINT64_MAX);
	*damaged = head.flags & OP_FLEET_DAMAGED ? source->origin.host : *damaged;
}

static op_must_check struct op_error *load_heads(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	const char *damaged = NULL;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT source, min(precedence), min(start_ns), max(end_ns), sum(samples), sum(lost), "
	       "max(tick_ns), sum(entries), toUInt64(groupBitOr(flags)), "
	       "maxIf(toUInt64(minute), first_ns < %" PRIu64
	       "), minIf(toUInt64(minute), end_ns >= %" PRIu64 "), "
	       "sumMap(stats.key, stats.value) FROM commits FINAL WHERE kind = 0 AND ",
	       load->request->since, load->request->until ?: UINT64_MAX);
	OP_TRY(op_fleet_put_overlap(load, load->minutes));
	op_sql(client, " GROUP BY source");
	OP_TRY(op_fleet_select(client, &rows));
	load->edges.last = OP_FLEET_MINUTE_MAX;
	while (op_fleet_next(&rows)) {
		struct op_fleet_source *source = op_fleet_read_source(load, &rows.r);

		read_head(load, &rows.r, source, &damaged);
		OP_TRY(read_stats(load, &rows.r, source));
	}
	load->profile->partial |= !!damaged;
	if (damaged)
		op_warnf(
			load->request->notices, EBADMSG, "see opsend's log there",
			"the session of %s was damaged when it was sent; the report leaves out what could not be read",
			damaged);
	return op_fleet_rows_end(client, &rows);
}

/* Senders go on meanwhile, so every later statement is held to the rows that have been counted. */
static op_must_check struct op_error *write_condition(struct op_fleet_load *load)
{
	op_auto_vec op_number_vec from = { 0 }, to = { 0 };

	op_vec_each(source, &load->sources) {
		if (!source->precedence)
			continue;
		OP_TRY(op_vec_push(&from, source->key));
		OP_TRY(op_vec_push(&to, source->precedence));
	}
	if (!from.n) {
		load->n_commits = 0;
		return NULL;
	}
	OP_TRY(op_fleet_put_overlap(load, load->minutes));
	op_sql(&load->client, " AND precedence >= ");
	op_put_mapping(&load->client.sql, "source", &from, &to, UINT64_MAX);
	load->commits = load->client.sql;
	load->client.sql = (struct op_buffer){ 0 };
	return op_buffer_error(&load->commits);
}

struct op_error *op_fleet_load_commits(struct op_fleet_load *load)
{
	if (load->n_news)
		OP_TRY(op_fleet_load_news(load));
	if (!load->n_commits)
		return NULL;
	OP_TRY(load_heads(load));
	return write_condition(load);
}

static op_must_check struct op_error *add_stat(struct op_fleet_load *load,
					       const struct op_fleet_source *source, uint64_t key,
					       uint64_t value)
{
	uint64_t event = (key - OP_FLEET_COUNTER_KEYS) / OP_FLEET_KEYS_PER_COUNTER;
	uint32_t index;

	if (key < OP_STAT_COUNT)
		load->profile->stats.n[key] += value;
	if (key < OP_FLEET_COUNTER_KEYS || event >= source->n_events)
		return NULL;
	OP_TRY(op_profile_event(load->profile, &load->events.v[source->events_at + event], &index));

	struct op_counter_times *times = &load->profile->events.v[index].times;
	uint64_t *const members[] = { &times->enabled_ns, &times->running_ns, &times->absent_ns };

	*members[(key - OP_FLEET_COUNTER_KEYS) % OP_FLEET_KEYS_PER_COUNTER] += value;
	return NULL;
}

static op_must_check struct op_error *load_unsampled(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT unsampled.app AS app, sum(unsampled.ns) AS total, sum(unsampled.runs) AS times "
	       "FROM commits FINAL ARRAY JOIN unsampled WHERE %s GROUP BY app ORDER BY total DESC, times DESC, app LIMIT %d",
	       load->commits.data, OP_UNSAMPLED_APPS_MAX);
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		const char *app = op_read_pooled(&rows.r, &load->profile->strings);
		uint64_t ns = op_read_u64(&rows.r), runs = op_read_u64(&rows.r);

		OP_TRY(op_profile_add_unsampled(load->profile, app, ns, runs));
	}
	return op_fleet_rows_end(client, &rows);
}

struct op_error *op_fleet_load_stats(struct op_fleet_load *load)
{
	op_vec_each(stat, &load->stats)
		OP_TRY(add_stat(load, stat->source, stat->key, stat->value));
	/* Reports use the unsampled applications only to explain the CPU time of all commits. */
	return load->profile->stats.n[OP_STAT_TARGET_CPU_NS] && !load->request->since &&
			       !load->request->until ?
		       load_unsampled(load) :
		       NULL;
}

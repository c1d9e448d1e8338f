// SPDX-License-Identifier: GPL-2.0-or-later
/* Selects the commits of a request, and loads all that they say apart from their samples. */
#include <inttypes.h>

#include "libop/fleet/read/load.h"
#include "libop/store/format.h"

#define MINUTE_MAX (UINT32_MAX - 86400)

void op_fleet_put_days(struct op_fleet_load *load)
{
	op_sql(&load->client, "day >= ");
	op_put_day(&load->client.sql, load->days.first);
	op_sql(&load->client, " AND day <= ");
	op_put_day(&load->client.sql, load->days.last);
}

/* The server's index knows of days, minutes and hosts, and not of the exact times. */
static op_must_check struct op_error *put_place(struct op_fleet_load *load,
						struct op_fleet_range minutes)
{
	op_auto_vec op_number_vec hosts = { 0 };

	op_fleet_put_days(load);
	op_sql(&load->client,
	       " AND minute >= toDateTime(%" PRIu64 ") AND minute <= toDateTime(%" PRIu64 ")",
	       op_min(minutes.first, (uint64_t)MINUTE_MAX),
	       op_min(minutes.last, (uint64_t)MINUTE_MAX));
	if (load->all_sources)
		return NULL;
	op_vec_each(source, &load->sources)
		OP_TRY(op_vec_push(&hosts, source->host_id));
	op_numbers_sort(&hosts);
	op_sql(&load->client, " AND host_id IN (");
	op_put_numbers(&load->client.sql, hosts.v, hosts.n);
	op_sql(&load->client, ")");
	return NULL;
}

/* A row is filed under the minute of its end, and is no longer than a segment. */
static struct op_fleet_range possible_minutes(const struct op_load_request *request)
{
	return (struct op_fleet_range){ .first = op_fleet_minute(request->since),
					.last = request->until ? request->until / OP_NS_PER_S +
									 OP_SEGMENT_SPAN_S :
								 MINUTE_MAX };
}

static op_must_check struct op_error *put_time_range(struct op_fleet_load *load,
						     struct op_fleet_range minutes)
{
	OP_TRY(put_place(load, minutes));
	op_sql(&load->client, " AND end_ns >= %" PRIu64 " AND start_ns < %" PRIu64,
	       load->request->since, load->request->until ?: UINT64_MAX);
	return NULL;
}

/* FINAL keeps the first copy of a row only within a shard, and this does so across them. */
static op_must_check struct op_error *put_overlap(struct op_fleet_load *load,
						  struct op_fleet_range minutes)
{
	OP_TRY(put_time_range(load, minutes));
	if (!load->shards_overlap)
		return NULL;
	op_sql(&load->client,
	       " AND (host_id, id, precedence) GLOBAL NOT IN (SELECT host_id, id, "
	       "arrayJoin(arrayPopBack(arraySort(groupUniqArray(precedence)))) FROM commits WHERE ");
	OP_TRY(put_time_range(load, minutes));
	op_sql(&load->client, " GROUP BY host_id, id)");
	return NULL;
}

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
	OP_TRY(put_time_range(load, possible_minutes(load->request)));
	op_sql(client, " GROUP BY host_id, commit SETTINGS distributed_group_by_no_merge = 1");
	OP_TRY(op_fleet_select(client, &rows));
	load->minutes.first = load->span.start = UINT64_MAX;
	while (op_fleet_next(&rows))
		OP_TRY(read_holding(load, &rows.r, &seen));
	return op_fleet_rows_end(client, &rows);
}

static struct op_fleet_source *read_source(struct op_fleet_load *load, struct op_reader *r)
{
	const struct op_fleet_link *link = op_fleet_link_of(&load->source_links, op_read_u64(r), 0);

	return link ? &load->sources.v[link->index] : NULL;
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
	OP_TRY(put_overlap(load, load->minutes));
	op_sql(client, " GROUP BY source");
	OP_TRY(op_fleet_select(client, &rows));
	load->edges.last = MINUTE_MAX;
	while (op_fleet_next(&rows)) {
		struct op_fleet_source *source = read_source(load, &rows.r);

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
	OP_TRY(put_overlap(load, load->minutes));
	op_sql(&load->client, " AND precedence >= ");
	op_put_mapping(&load->client.sql, "source", &from, &to, UINT64_MAX);
	load->commits = load->client.sql;
	load->client.sql = (struct op_buffer){ 0 };
	return op_buffer_error(&load->commits);
}

/* News of a segment means something only beside the commits of it that have arrived. */
struct segment_news {
	struct op_fleet_source *dropped_by, *abandoned_by; /* NULL without such news */
	uint64_t recorded, abandoned_at; /* as that news has it */
	uint64_t arrived, sent_until;
};

static void read_segment_news(struct op_fleet_load *load, struct op_reader *r,
			      const char **abandoned)
{
	struct segment_news news = { .dropped_by = read_source(load, r) };

	news.recorded = op_read_u64(r);
	news.abandoned_by = read_source(load, r);
	news.abandoned_at = op_read_u64(r);
	news.arrived = op_read_u64(r);
	news.sent_until = op_read_u64(r);
	op_read_u64(r);
	/* A copy of a live segment looks abandoned, until a later copy has more of it. */
	if (news.abandoned_by && news.abandoned_at >= news.sent_until)
		*abandoned = news.abandoned_by->origin.host;
	if (!news.dropped_by || news.recorded < news.arrived ||
	    news.sent_until >= (load->request->until ?: UINT64_MAX))
		return;
	news.dropped_by->unsent += news.recorded - news.arrived;
	load->profile->stats.n[OP_STAT_LOST_UNSENT] += news.recorded - news.arrived;
}

/* These rows may lie outside the time range, where shards have not been checked for repeats. */
static op_must_check struct op_error *
load_segment_news(struct op_fleet_load *load, const op_number_vec *segments, const char **abandoned)
{
	struct op_fleet_range minutes = possible_minutes(load->request);
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	minutes.first -= op_min(minutes.first, (uint64_t)OP_SEGMENT_SPAN_S);
	op_sql(client,
	       "SELECT anyIf(sender, kind = 2), maxIf(n, kind = 2), anyIf(sender, kind = 1), maxIf(last, kind = 1), "
	       "sumIf(n, kind = 0), maxIf(last, kind = 0), segment FROM ("
	       "SELECT segment, kind, argMax(source, precedence) AS sender, max(recorded) AS n, max(end_ns) AS last FROM commits WHERE ");
	OP_TRY(put_place(load, minutes));
	op_sql(client, " AND segment IN (");
	op_put_numbers(&client->sql, segments->v, segments->n);
	op_sql(client, ") GROUP BY segment, kind, id) GROUP BY segment");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		read_segment_news(load, &rows.r, abandoned);
	return op_fleet_rows_end(client, &rows);
}

static op_must_check struct op_error *load_news(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	op_auto_vec op_number_vec segments = { 0 };
	const char *abandoned = NULL;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT source, kind, segment, recorded FROM commits FINAL WHERE kind != 0 AND ");
	OP_TRY(put_overlap(load, possible_minutes(load->request)));
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		const struct op_fleet_source *source = read_source(load, &rows.r);
		uint64_t kind = op_read_u8(&rows.r), segment = op_read_u64(&rows.r),
			 recorded = op_read_u64(&rows.r);

		if (source && kind == OP_FLEET_DELETED)
			load->profile->stats.n[OP_STAT_SEGMENTS_UNSENT] += recorded;
		else if (source)
			OP_TRY(op_vec_push(&segments, segment));
	}
	OP_TRY(op_fleet_rows_end(client, &rows));
	if (segments.n)
		OP_TRY(load_segment_news(load, &segments, &abandoned));
	load->profile->partial |= abandoned || load->profile->stats.n[OP_STAT_SEGMENTS_UNSENT];
	if (abandoned)
		op_warnf(
			load->request->notices, EBADMSG,
			"end recordings with 'opcontrol --shutdown'",
			"the profile is incomplete: a segment on %s was never closed, so samples after its last commit are missing",
			abandoned);
	return NULL;
}

struct op_error *op_fleet_load_commits(struct op_fleet_load *load)
{
	if (load->n_news)
		OP_TRY(load_news(load));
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

// SPDX-License-Identifier: GPL-2.0-or-later
/* What senders report of segments that retention dropped, or that were never closed. */
#include "libop/fleet/read/load.h"
#include "libop/store/format.h"

/* News of a segment means something only beside the commits of it that have arrived. */
struct segment_news {
	struct op_fleet_source *dropped_by, *abandoned_by; /* NULL without such news */
	uint64_t recorded, abandoned_at; /* as that news has it */
	uint64_t arrived, sent_until;
};

static void read_segment_news(struct op_fleet_load *load, struct op_reader *r,
			      const char **abandoned)
{
	struct segment_news news = { .dropped_by = op_fleet_read_source(load, r) };

	news.recorded = op_read_u64(r);
	news.abandoned_by = op_fleet_read_source(load, r);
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
	struct op_fleet_range minutes = op_fleet_possible_minutes(load->request);
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	minutes.first -= op_min(minutes.first, (uint64_t)OP_SEGMENT_SPAN_S);
	op_sql(client,
	       "SELECT anyIf(sender, kind = 2), maxIf(n, kind = 2), anyIf(sender, kind = 1), maxIf(last, kind = 1), "
	       "sumIf(n, kind = 0), maxIf(last, kind = 0), segment FROM ("
	       "SELECT segment, kind, argMax(source, precedence) AS sender, max(recorded) AS n, max(end_ns) AS last FROM commits WHERE ");
	OP_TRY(op_fleet_put_place(load, minutes));
	op_sql(client, " AND segment IN (");
	op_put_numbers(&client->sql, segments->v, segments->n);
	op_sql(client, ") GROUP BY segment, kind, id) GROUP BY segment");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		read_segment_news(load, &rows.r, abandoned);
	return op_fleet_rows_end(client, &rows);
}

struct op_error *op_fleet_load_news(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	op_auto_vec op_number_vec segments = { 0 };
	const char *abandoned = NULL;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT source, kind, segment, recorded FROM commits FINAL WHERE kind != 0 AND ");
	OP_TRY(op_fleet_put_overlap(load, op_fleet_possible_minutes(load->request)));
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		const struct op_fleet_source *source = op_fleet_read_source(load, &rows.r);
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

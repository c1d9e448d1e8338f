// SPDX-License-Identifier: GPL-2.0-or-later
/* The conditions in SQL that select the rows of a request's hosts and times. */
#include <inttypes.h>

#include "libop/fleet/read/load.h"
#include "libop/store/format.h"

void op_fleet_put_days(struct op_fleet_load *load)
{
	op_sql(&load->client, "day >= ");
	op_put_day(&load->client.sql, load->days.first);
	op_sql(&load->client, " AND day <= ");
	op_put_day(&load->client.sql, load->days.last);
}

/* The server's index knows of days, minutes and hosts, and not of the exact times. */
struct op_error *op_fleet_put_place(struct op_fleet_load *load, struct op_fleet_range minutes)
{
	op_auto_vec op_number_vec hosts = { 0 };

	op_fleet_put_days(load);
	op_sql(&load->client,
	       " AND minute >= toDateTime(%" PRIu64 ") AND minute <= toDateTime(%" PRIu64 ")",
	       op_min(minutes.first, (uint64_t)OP_FLEET_MINUTE_MAX),
	       op_min(minutes.last, (uint64_t)OP_FLEET_MINUTE_MAX));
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
struct op_fleet_range op_fleet_possible_minutes(const struct op_load_request *request)
{
	return (struct op_fleet_range){ .first = op_fleet_minute(request->since),
					.last = request->until ? request->until / OP_NS_PER_S +
									 OP_SEGMENT_SPAN_S :
								 OP_FLEET_MINUTE_MAX };
}

struct op_error *op_fleet_put_time_range(struct op_fleet_load *load, struct op_fleet_range minutes)
{
	OP_TRY(op_fleet_put_place(load, minutes));
	op_sql(&load->client, " AND end_ns >= %" PRIu64 " AND start_ns < %" PRIu64,
	       load->request->since, load->request->until ?: UINT64_MAX);
	return NULL;
}

/* FINAL keeps the first copy of a row only within a shard, and this does so across them. */
struct op_error *op_fleet_put_overlap(struct op_fleet_load *load, struct op_fleet_range minutes)
{
	OP_TRY(op_fleet_put_time_range(load, minutes));
	if (!load->shards_overlap)
		return NULL;
	op_sql(&load->client,
	       " AND (host_id, id, precedence) GLOBAL NOT IN (SELECT host_id, id, "
	       "arrayJoin(arrayPopBack(arraySort(groupUniqArray(precedence)))) FROM commits WHERE ");
	OP_TRY(op_fleet_put_time_range(load, minutes));
	op_sql(&load->client, " GROUP BY host_id, id)");
	return NULL;
}

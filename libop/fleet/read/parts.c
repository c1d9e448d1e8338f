// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes what the statements that sum samples have in common. */
#include <inttypes.h>

#include "libop/fleet/read/load.h"

/* A row of commits holds thousands of samples, so the server must take few rows at a time. */
#define BLOCK_ENTRIES (64 << 10)
#define BLOCK_ENTRIES_BY_TASK (2 << 20) /* of which those arrays hold only sums */
#define BLOCK_ROWS_MAX 4096

static struct op_grid grid_of(const struct op_fleet_load *load)
{
	struct op_grid grid = load->profile->series.grid;

	return load->request->want_series && grid.step ? grid : (struct op_grid){ .step = 1 };
}

size_t op_fleet_split(const struct op_fleet_load *load, const char *coarse, const char *fine,
		      struct op_fleet_part parts[2])
{
	parts[0] = (struct op_fleet_part){ .array = coarse ?: fine,
					   .commits = coarse ? OP_WHOLE_COMMITS : OP_ALL_COMMITS };
	parts[1] = (struct op_fleet_part){ .array = fine, .commits = OP_EDGE_COMMITS };
	return coarse && (load->edges.first || load->edges.last <= load->minutes.last) ? 2 : 1;
}

size_t op_fleet_split_tasks(const struct op_fleet_load *load, bool timed,
			    struct op_fleet_part parts[2])
{
	bool minutes_will_do = !timed || op_grid_is_made_of(grid_of(load), OP_FLEET_MINUTE_NS);
	size_t n = op_fleet_split(load, minutes_will_do ? "by_minute" : NULL, "by_tick", parts);

	parts[0].by_task = parts[1].by_task = true;
	return n;
}

void op_fleet_put_bin(struct op_fleet_load *load, const struct op_fleet_part *part)
{
	op_sql(&load->client,
	       ", intDiv(first_ns + tick_ns * %s.tick + %" PRIu64 ", %" PRIu64 ") AS bin",
	       part->array, grid_of(load).phase, grid_of(load).step);
}

uint64_t op_fleet_bin_time(const struct op_fleet_load *load, uint64_t bin)
{
	struct op_grid grid = grid_of(load);

	return bin * grid.step - op_min(grid.phase, bin * grid.step);
}

static void put_range(struct op_fleet_load *load, const struct op_fleet_part *part)
{
	uint64_t since = load->request->since, until = load->request->until ?: UINT64_MAX;
	struct op_fleet_client *client = &load->client;

	if (part->commits == OP_WHOLE_COMMITS) {
		op_sql(client, " AND first_ns >= %" PRIu64 " AND end_ns < %" PRIu64, since, until);
		return;
	}
	if (since)
		op_sql(client, " AND first_ns + tick_ns * %s.tick >= %" PRIu64, part->array, since);
	if (load->request->until)
		op_sql(client, " AND first_ns + tick_ns * %s.tick < %" PRIu64, part->array, until);
	if (part->commits == OP_EDGE_COMMITS)
		op_sql(client,
		       " AND (minute <= toDateTime(%" PRIu64 ") OR minute >= toDateTime(%" PRIu64
		       "))"
		       " AND (first_ns < %" PRIu64 " OR end_ns >= %" PRIu64 ")",
		       load->edges.first, load->edges.last, since, until);
}

/* Columns that would say nothing new are not read at all. */
void op_fleet_put_sums(struct op_fleet_load *load, const struct op_fleet_part *part)
{
	struct op_fleet_client *client = &load->client;
	bool durations = false, cycles = false;

	op_vec_each(event, &load->profile->events) {
		durations |= event->kind == OP_EVENT_OFF_CPU || event->kind == OP_EVENT_PROBE;
		cycles |= event->kind == OP_EVENT_HARDWARE;
	}
	op_sql(client, ", sum(%s.count) AS n", part->array);
	op_sql(client,
	       load->has_plain_weights ? ", sum(%s.count) * 0 AS no_weight" : ", sum(%s.weight)",
	       part->array);
	op_sql(client, durations ? ", max(%s.peak)" : ", sum(%s.count) * 0 AS no_peak",
	       part->array);
	op_sql(client, cycles ? ", sum(%s.cpu_ns)" : ", sum(%s.count) * 0 AS no_cpu_ns",
	       part->array);
	op_sql(client, " FROM commits FINAL ARRAY JOIN %s WHERE %s", part->array,
	       load->commits.data);
	put_range(load, part);
	client->block_rows = op_min((part->by_task ? BLOCK_ENTRIES_BY_TASK : BLOCK_ENTRIES) /
						    (load->n_entries / load->n_commits + 1) +
					    1,
				    (uint64_t)BLOCK_ROWS_MAX);
}

void op_fleet_read_sums(struct op_reader *r, struct op_fleet_sum *sum)
{
	sum->count = op_read_u64(r);
	sum->weight = op_read_u64(r);
	sum->peak = op_read_u64(r);
	sum->cpu_ns = op_read_u64(r);
}

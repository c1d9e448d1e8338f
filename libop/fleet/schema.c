// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/schema.h"

#include <inttypes.h>
#include <time.h>

#include "libop/store/format.h"

#define KEYED "day Date, host_id UInt64, "
#define SUMS "count UInt64, weight UInt64, peak UInt64, cpu_ns UInt64"
#define LEAF "context UInt64, image UInt64, function UInt64, fold UInt64, "

static const struct fleet_table {
	const char *name, *columns, *order, *version;
	unsigned int granularity;
} tables[OP_FLEET_TABLES] = {
	[OP_FLEET_SOURCES] = { "sources",
			       KEYED
			       "hash UInt64, host String, session String, "
			       "labels Nested(key String, value String), description String, first_ns UInt64",
			       "hash", "", 8192 },
	[OP_FLEET_CONTEXTS] = { "contexts",
				KEYED
				"hash UInt64, event String, event_kind UInt8, event_count UInt64, unit_mask UInt64, "
				"app String, started_as String, thread String, cgroup String, probe String, "
				"tgid UInt32, tid UInt32, cpu UInt32, stack_end UInt8, tag UInt32",
				"hash", "", 1024 },
	[OP_FLEET_FUNCTIONS] = { "functions",
				 KEYED
				 "image UInt64, start UInt64, size UInt64, name String, path String, file String",
				 "image, start, size, name", "", 1024 },
	[OP_FLEET_CODE] = { "code", KEYED "image UInt64, start UInt64, bytes String",
			    "image, start", "", 256 },
	[OP_FLEET_STACKS] = { "stacks",
			      KEYED "hash UInt64, frames Nested(image UInt64, offset UInt64)",
			      "hash", "", 128 },
	[OP_FLEET_COMMITS] = { "commits",
			       KEYED
			       "minute DateTime, id UInt64, precedence UInt64, segment UInt64, source UInt64, "
			       "host String, kind UInt8, start_ns UInt64, end_ns UInt64, recorded UInt64, "
			       "flags UInt8, samples UInt64, lost UInt64, first_ns UInt64, tick_ns UInt64, entries UInt32, "
			       "stats Nested(key UInt16, value UInt64), "
			       "unsampled Nested(app String, ns UInt64, runs UInt64), "
			       "images Nested(hash UInt64, ident String), "
			       "definitions Nested(run UInt64, language UInt64, image UInt64, line UInt32), "
			       "processes Nested(hash UInt64, pid UInt32, uid UInt32, started_ns UInt64, "
			       "name String, command_line String), "
			       "by_minute Nested(context UInt64, tick UInt32, " SUMS "), "
			       "by_tick Nested(context UInt64, tick UInt32, " SUMS "), "
			       "by_function Nested(" LEAF SUMS "), "
			       "by_address Nested(" LEAF
			       "offset UInt64, stack UInt64, process UInt64, "
			       "tick UInt32, " SUMS ")",
			       "minute, host_id, id", "precedence", 64 },
};

const char *op_fleet_table_name(enum op_fleet_table table)
{
	return tables[table].name;
}

struct op_error *op_fleet_check(struct op_fleet_client *client, struct op_fleet_about *about)
{
	struct op_fleet_rows rows;

	/* A newer schema may have other columns, so this one is asked for alone. */
	op_sql(client, "SELECT toUInt64(max(version)) FROM about");
	OP_TRY(op_fleet_select(client, &rows));

	uint64_t version = op_fleet_next(&rows) ? op_read_u64(&rows.r) : 0;

	OP_TRY(op_fleet_rows_end(client, &rows));
	if (!version)
		return op_error_new(ENOENT, "make them with 'opsend --to=URL --init'",
				    "%s lacks some of oprof's tables", client->url);
	if (version > OP_FLEET_VERSION)
		return op_error_new(ENOTSUP, "upgrade oprof",
				    "the schema at %s has version %" PRIu64
				    ", which is newer than this release's %d",
				    client->url, version, OP_FLEET_VERSION);
	if (!about)
		return NULL;
	op_sql(client, "SELECT min(id), toUInt64(max(expired)), count(), max(cluster) FROM about");
	OP_TRY(op_fleet_select(client, &rows));
	*about = (struct op_fleet_about){ 0 };
	while (op_fleet_next(&rows)) {
		about->id = op_read_u64(&rows.r);
		about->expired = op_read_u64(&rows.r);
		about->expiries = op_read_u64(&rows.r) - 1;

		struct op_reader name = op_read_column(&rows.r);

		if (name.size)
			snprintf(about->cluster, sizeof(about->cluster), "%.*s",
				 (int)op_min(name.size, sizeof(about->cluster)),
				 (const char *)name.data);
	}
	return op_fleet_rows_end(client, &rows);
}

static void put_cluster(struct op_fleet_client *client, const char *cluster)
{
	if (!*cluster)
		return;
	op_sql(client, " ON CLUSTER ");
	op_put_quoted(&client->sql, cluster, '`');
}

/* On a cluster, the rows of a table are in NAME_local, and NAME is the Distributed table over it. */
static void put_table(struct op_fleet_client *client, const char *name, bool local,
		      const char *cluster)
{
	op_put_quoted(&client->sql, client->database, '`');
	op_sql(client, ".%s%s", name, local && *cluster ? "_local" : "");
	put_cluster(client, cluster);
}

static op_must_check struct op_error *
create_table(struct op_fleet_client *client, const struct fleet_table *table, const char *cluster)
{
	op_sql(client, "CREATE TABLE IF NOT EXISTS ");
	put_table(client, table->name, true, cluster);
	op_sql(client, " (%s) ENGINE = ", table->columns);
	if (*cluster)
		op_sql(client,
		       "ReplicatedReplacingMergeTree('/clickhouse/oprof/%s/{shard}/%s', '{replica}'%s",
		       client->database, table->name, *table->version ? ", " : "");
	else
		op_sql(client, "ReplacingMergeTree(");
	op_sql(client, "%s) PARTITION BY day ORDER BY (%s) SETTINGS index_granularity = %u",
	       table->version, table->order, table->granularity);
	/* Rows of commits are so wide that they must be merged a column at a time. */
	if (*table->version)
		op_sql(client, ", vertical_merge_algorithm_min_rows_to_activate = 256");
	OP_TRY(op_fleet_execute(client));
	if (!*cluster)
		return NULL;
	op_sql(client, "CREATE TABLE IF NOT EXISTS ");
	put_table(client, table->name, false, cluster);
	op_sql(client, " (%s) ENGINE = Distributed(", table->columns);
	op_put_quoted(&client->sql, cluster, '\'');
	op_sql(client, ", '%s', '%s_local', host_id)", client->database, table->name);
	return op_fleet_execute(client);
}

/* Every server has all of this table, so that a sender's check of it asks no other. */
static op_must_check struct op_error *create_about(struct op_fleet_client *client,
						   const char *cluster)
{
	op_sql(client, "CREATE TABLE IF NOT EXISTS ");
	put_table(client, "about", false, cluster);
	op_sql(client,
	       " (version UInt32, id UInt64, expired UInt16, cluster String, added DateTime) ENGINE = ");
	if (*cluster)
		op_sql(client,
		       "ReplicatedMergeTree('/clickhouse/oprof/%s/about', '{shard}-{replica}')",
		       client->database);
	else
		op_sql(client, "MergeTree()");
	op_sql(client, " ORDER BY version");
	return op_fleet_execute(client);
}

static op_must_check struct op_error *add_about(struct op_fleet_client *client,
						const struct op_fleet_about *about)
{
	op_auto_buffer struct op_buffer row = { 0 };

	op_put_uint(&row, OP_FLEET_VERSION, 4);
	op_put_uint(&row, about->id, 8);
	op_put_uint(&row, about->expired, 2);
	op_put_sized_text(&row, about->cluster);
	op_put_uint(&row, (uint64_t)time(NULL), 4);
	return op_fleet_insert(client, "about", &row);
}

struct op_error *op_fleet_init(struct op_fleet_client *client, const char *cluster)
{
	struct op_fleet_about about = { 0 };

	cluster = cluster ?: "";
	OP_TRY(op_error_except(op_fleet_check(client, &about), ENOENT));

	bool existed = about.id;

	if (existed && strcmp(about.cluster, cluster) != 0)
		return op_error_new(
			EEXIST,
			"give --cluster as it was given then, or name another database with ?database=NAME",
			"the tables at %s were made for %s%s", client->url,
			*about.cluster ? "the cluster " : "one server", about.cluster);
	if (strlen(cluster) >= sizeof(about.cluster))
		return op_error_new(EINVAL, "give a shorter one", "the cluster's name is too long");
	op_sql(client, "CREATE DATABASE IF NOT EXISTS ");
	op_put_quoted(&client->sql, client->database, '`');
	put_cluster(client, cluster);
	OP_TRY(op_fleet_execute(client));
	for (enum op_fleet_table table = 0; table < OP_FLEET_TABLES; table++)
		OP_TRY(create_table(client, &tables[table], cluster));
	OP_TRY(create_about(client, cluster));
	if (existed)
		return NULL;
	snprintf(about.cluster, sizeof(about.cluster), "%s", cluster);
	arc4random_buf(&about.id, sizeof(about.id));
	about.id |= 1;
	return add_about(client, &about);
}

static op_must_check struct op_error *list_days(struct op_fleet_client *client, const char *table,
						uint64_t before, op_number_vec *days)
{
	struct op_fleet_rows rows;

	op_sql(client, "SELECT DISTINCT day FROM %s WHERE day < ", table);
	op_put_day(&client->sql, before);
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(op_vec_push(days, op_read_u16(&rows.r)));
	return op_fleet_rows_end(client, &rows);
}

/*
 * A day's rows are those of the segments that began on it, and refer only to rows of that day. The
 * commits go first, so that an interruption leaves none without its stacks.
 */
struct op_error *op_fleet_expire(struct op_fleet_client *client, uint64_t before, size_t *n_days)
{
	uint64_t first_kept =
		(before - op_min(before, OP_SEGMENT_SPAN_S * OP_NS_PER_S)) / OP_DAY_NS;
	op_auto_vec op_number_vec days = { 0 };
	struct op_fleet_about about;

	OP_TRY(op_fleet_check(client, &about));
	for (enum op_fleet_table table = 0; table < OP_FLEET_TABLES; table++)
		OP_TRY(list_days(client, tables[table].name, first_kept, &days));
	op_numbers_sort(&days);
	*n_days = days.n;
	if (!days.n)
		return NULL;
	op_vec_each(day, &days) {
		for (size_t table = OP_FLEET_TABLES; table-- > 0;) {
			op_sql(client, "ALTER TABLE ");
			put_table(client, tables[table].name, true, about.cluster);
			op_sql(client, " DROP PARTITION ");
			op_put_day(&client->sql, *day);
			OP_TRY(op_fleet_execute(client));
		}
	}
	about.expired = op_max(about.expired, first_kept);
	return add_about(client, &about);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tables of a fleet, which doc/fleet-schema.md specifies. */
#ifndef OP_FLEET_SCHEMA_H
#define OP_FLEET_SCHEMA_H

#include "libop/fleet/client.h"

#define OP_FLEET_VERSION 1
#define OP_FLEET_MINUTE_NS (60 * OP_NS_PER_S)

/* In the order of sending: a row refers only to rows of the tables before its own. */
enum op_fleet_table {
	OP_FLEET_SOURCES,
	OP_FLEET_CONTEXTS,
	OP_FLEET_FUNCTIONS,
	OP_FLEET_CODE,
	OP_FLEET_STACKS,
	OP_FLEET_COMMITS,
	OP_FLEET_TABLES
};

/* The numbers of these three enums are stored in the table of commits. */
enum op_fleet_row_kind {
	OP_FLEET_COMMIT = 0,
	OP_FLEET_ABANDONED = 1, /* a segment that was never closed */
	OP_FLEET_DROPPED = 2, /* one that retention dropped, perhaps after a part of it was sent */
	OP_FLEET_DELETED = 3, /* segments that are gone without a trace */
};

enum op_fleet_flag {
	OP_FLEET_DAMAGED = 1 << 0,
	OP_FLEET_NO_COMMAND_LINES = 1 << 1, /* some were recorded, but not sent */
};

/* A key below this is an enum op_stat. From here on, each event has those of op_counter_times. */
enum {
	OP_FLEET_COUNTER_KEYS = 1000,
	OP_FLEET_KEYS_PER_COUNTER = 3
};

struct op_fleet_about {
	uint64_t id; /* tells these tables from any that the URL had before */
	uint64_t expired; /* the days before this one have been dropped, at some time */
	uint64_t expiries; /* how often any were */
	char cluster[256]; /* "" on one server */
};

/* The column "minute" of a row that ends at @ns. */
static inline uint64_t op_fleet_minute(uint64_t ns)
{
	return ns / OP_FLEET_MINUTE_NS * 60;
}

const char *op_fleet_table_name(enum op_fleet_table table);
/* Fails unless the tables are there, in a version that this release knows. */
op_must_check struct op_error *op_fleet_check(struct op_fleet_client *client,
					      struct op_fleet_about *about);
/* Makes the tables that are missing. @cluster is NULL for one server. */
op_must_check struct op_error *op_fleet_init(struct op_fleet_client *client, const char *cluster);
/* Drops the days whose samples are all older than the wall-clock time @before, and counts them. */
op_must_check struct op_error *op_fleet_expire(struct op_fleet_client *client, uint64_t before,
					       size_t *n_days);

#endif

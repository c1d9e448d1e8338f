/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs statements on a fleet's server, and turns its refusals into errors with a cure. */
#ifndef OP_FLEET_CLIENT_H
#define OP_FLEET_CLIENT_H

#include "libop/fleet/http.h"
#include "libop/fleet/sql.h"

/* A zeroed client is ready for op_fleet_open(). */
struct op_fleet_client {
	const char *url;
	const char *password;
	char *database; /* only letters, digits and underscores */
	struct op_fleet_http *http;
	struct op_buffer sql; /* the caller writes a statement here, and running it empties this */
	uint64_t block_rows; /* how many rows the next SELECT may work on at once; 0 for many */
	struct op_buffer answer;
	bool accepts_lag; /* no replica was up to date, so one may be a little behind */
};

/* The rows of an answer, which last until the client's next statement. */
struct op_fleet_rows {
	struct op_reader r;
	uint64_t left;
};

/* Appends to the client's statement, as printf() does. */
#define op_sql(client, ...) op_put_format(&(client)->sql, __VA_ARGS__)

/* @url and @access must outlast the client. */
op_must_check struct op_error *op_fleet_open(struct op_fleet_client *client, const char *url,
					     const struct op_fleet_access *access);
void op_fleet_close(struct op_fleet_client *client);

/* Runs a statement that has no answer. Its tables must be named with their database. */
op_must_check struct op_error *op_fleet_execute(struct op_fleet_client *client);
/* Runs a SELECT, whose columns must have distinct names. Missing tables give ENOENT. */
op_must_check struct op_error *op_fleet_select(struct op_fleet_client *client,
					       struct op_fleet_rows *rows);
/* Once this has returned, the shard that @rows belong to has them. */
op_must_check struct op_error *op_fleet_insert(struct op_fleet_client *client, const char *table,
					       const struct op_buffer *rows);

/* Whether there is another row. Check the cursor before acting on it, and end with op_fleet_rows_end(). */
static inline bool op_fleet_next(struct op_fleet_rows *rows)
{
	return !rows->r.failed && rows->left && rows->left--;
}

/* Fails unless the rows were all there, and filled the answer. */
op_must_check struct op_error *op_fleet_rows_end(const struct op_fleet_client *client,
						 const struct op_fleet_rows *rows);

#endif

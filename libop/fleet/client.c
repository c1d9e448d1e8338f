// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/client.h"

#include <zlib.h>

#include "libop/base/text.h"
#include "libop/fleet/refusal.h"

#define DEFAULT_DATABASE "oprof"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"

/* Without the first, an error in mid-answer would come with the status of success. */
#define ALWAYS "wait_end_of_query=1&load_balancing=in_order&connect_timeout_with_failover_ms=3000"
/* An account's settings must not make an answer partial, and lists of keys can be long. */
#define READING                                                                                    \
	ALWAYS "&skip_unavailable_shards=0&fallback_to_stale_replicas_for_distributed_queries=0"   \
	       "&read_overflow_mode=throw&group_by_overflow_mode=throw&result_overflow_mode=throw" \
	       "&timeout_overflow_mode=throw&empty_result_for_aggregation_by_empty_set=0"          \
	       "&max_ast_elements=100000000&max_expanded_ast_elements=100000000"

enum {
	LAG_SECONDS = 60,
	BLOCK_ROWS = 8192,
	GZIP_WINDOW = 16 + MAX_WBITS,
	GZIP_MEMORY_LEVEL = 8,
	/* A shard is sent a statement with blanks added, and parts of it repeated. */
	QUERY_GROWTH = 4,
	QUERY_MARGIN = 1 << 16
};

struct op_error *op_fleet_open(struct op_fleet_client *client, const char *url,
			       const struct op_fleet_access *access)
{
	op_auto_free char *query = NULL;

	OP_TRY(op_fleet_check_url(url));
	client->url = url;
	client->password = access->password;
	OP_TRY(op_fleet_http_create(url, access, &query, &client->http));

	const char *name = !query || !*query		      ? DEFAULT_DATABASE :
			   op_starts_with(query, "database=") ? strchr(query, '=') + 1 :
								"";

	if (!*name || name[strspn(name, NAME_CHARACTERS)])
		return op_error_new(EINVAL,
				    "give only ?database=NAME, of letters, digits and underscores",
				    "%s has a bad parameter", url);
	client->database = strdup(name);
	return client->database ? NULL : op_error_nomem();
}

void op_fleet_close(struct op_fleet_client *client)
{
	op_fleet_http_destroy(client->http);
	free(client->database);
	op_buffer_deinit(&client->sql);
	op_buffer_deinit(&client->answer);
	*client = (struct op_fleet_client){ 0 };
}

static op_must_check struct op_error *post(struct op_fleet_client *client, const char *parameters,
					   const struct op_buffer *body, bool gzipped)
{
	long status = 0;

	op_buffer_cut(&client->sql, 0);
	OP_TRY_ALLOC(parameters && !body->failed && !client->sql.failed);
	OP_TRY(op_fleet_http_post(client->http,
				  &(struct op_fleet_post){ .parameters = parameters,
							   .body = body,
							   .gzipped = gzipped },
				  &status, &client->answer));
	return status == 200 ? NULL :
			       op_fleet_refusal(client->url, client->password, status,
						op_buffer_text(&client->answer));
}

struct op_error *op_fleet_execute(struct op_fleet_client *client)
{
	op_auto_buffer struct op_buffer body = client->sql;

	client->sql = (struct op_buffer){ 0 };
	return post(client, ALWAYS, &body, false);
}

static op_must_check struct op_error *post_select(struct op_fleet_client *client,
						  const struct op_buffer *body)
{
	op_auto_free char *parameters =
		op_format(READING "&database=%s&max_query_size=%zu&max_block_size=%u"
				  "&max_replica_delay_for_distributed_queries=%d",
			  client->database, QUERY_GROWTH * body->size + QUERY_MARGIN,
			  (unsigned int)client->block_rows ?: BLOCK_ROWS,
			  client->accepts_lag ? LAG_SECONDS : 1);

	return post(client, parameters, body, false);
}

/* The rows come as one array, whose length shows up an answer that is cut at the end of a row. */
struct op_error *op_fleet_select(struct op_fleet_client *client, struct op_fleet_rows *rows)
{
	op_auto_buffer struct op_buffer body = { 0 };

	op_put_format(&body, "SELECT groupArray(tuple(*)) FROM (%s) FORMAT RowBinary",
		      op_buffer_text(&client->sql));

	struct op_error *err = post_select(client, &body);

	/* Replicas that all take inserts are all a moment behind. */
	if (err && err->code == ESTALE && !client->accepts_lag) {
		op_error_destroy(err);
		client->accepts_lag = true;
		err = post_select(client, &body);
	}
	client->block_rows = 0;
	OP_TRY(err);
	rows->r = op_reader_of(client->answer.data, client->answer.size);
	rows->left = op_read_varint(&rows->r);
	return NULL;
}

struct op_error *op_fleet_rows_end(const struct op_fleet_client *client,
				   const struct op_fleet_rows *rows)
{
	if (!rows->r.failed && !rows->left && !op_reader_left(&rows->r))
		return NULL;
	return op_error_new(
		EBADMSG,
		"try again, and check that the URL leads to ClickHouse, and any proxy on the way",
		"the answer of %s is cut short, or is not what was asked for", client->url);
}

static op_must_check struct op_error *gzip(const struct op_buffer *head,
					   const struct op_buffer *rest, struct op_buffer *out)
{
	z_stream z = { .next_in = (Bytef *)head->data, .avail_in = (uInt)head->size };

	OP_TRY_ALLOC(!head->failed && !rest->failed && rest->size < INT32_MAX &&
		     deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
				  Z_DEFAULT_STRATEGY) == Z_OK);
	z.avail_out = (uInt)deflateBound(&z, head->size + rest->size);
	z.next_out = op_buffer_extend(out, z.avail_out);

	bool done = z.next_out && deflate(&z, Z_NO_FLUSH) == Z_OK;

	z.next_in = (Bytef *)rest->data;
	z.avail_in = (uInt)rest->size;
	done = done && deflate(&z, Z_FINISH) == Z_STREAM_END;
	deflateEnd(&z);
	op_buffer_cut(out, z.total_out);
	return done ? NULL : op_error_nomem();
}

struct op_error *op_fleet_insert(struct op_fleet_client *client, const char *table,
				 const struct op_buffer *rows)
{
	op_auto_free char *parameters =
		op_format(ALWAYS "&database=%s&insert_distributed_sync=1", client->database);
	op_auto_buffer struct op_buffer body = { 0 };

	op_sql(client, "INSERT INTO %s FORMAT RowBinary\n", table);
	OP_TRY(gzip(&client->sql, rows, &body));
	OP_TRY(post(client, parameters, &body, true));
	/* An insert that has succeeded says nothing. */
	return op_fleet_rows_end(client, &(struct op_fleet_rows){ .left = client->answer.size });
}

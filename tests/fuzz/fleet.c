// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fuzzes the reading of a fleet's answers, in place of libcurl. The first byte chooses the report.
 * Each answer that follows has a byte that is 0 for a success, and a String with its body.
 */
#include "libop/fleet/client.h"
#include "libop/query/result.h"
#include "libop/query/sessions.h"

static struct op_reader answers;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct op_error *op_fleet_http_create(const char *url, const struct op_fleet_access *access,
				      char **query, struct op_fleet_http **out)
{
	return NULL;
}

void op_fleet_http_destroy(struct op_fleet_http *http)
{
}

struct op_error *op_fleet_http_post(struct op_fleet_http *http, const struct op_fleet_post *post,
				    long *status, struct op_buffer *answer)
{
	*status = op_read_u8(&answers) ? 500 : 200;

	struct op_reader body = op_read_column(&answers);

	op_buffer_cut(answer, 0);
	op_put_bytes(answer, body.data, body.size);
	return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t wants[] = {
		OP_WANT_SYMBOLS | OP_WANT_POOLED | OP_WANT_NO_ADDRESSES,
		OP_WANT_STACKS | OP_WANT_EVENT_COLUMNS | OP_WANT_SERIES | OP_WANT_PROCESSES |
			OP_WANT_ORDER,
		OP_WANT_EVENT_COLUMNS | OP_WANT_TIMES | OP_WANT_NO_IMAGES | OP_WANT_POOLED,
		0,
	};
	const struct op_fleet_access access = { .password = (char[]){ "secret" } };
	struct op_query query = { .fleet = (char[]){ "http://fleet" }, .access = &access };
	op_cleanup(op_fleet_hosts_deinit) struct op_fleet_hosts hosts = { 0 };
	op_auto_result struct op_result *result = NULL;

	/* Without these there is no cache of stacks. */
	unsetenv("HOME");
	unsetenv("XDG_CACHE_HOME");
	unsetenv("DEBUGINFOD_URLS");
	answers = op_reader_of(data, size);
	query.want = wants[op_read_u8(&answers) % OP_ARRAY_SIZE(wants)];
	op_ignore_error(query.want ? op_query_run(&query, &result) : op_list_hosts(&query, &hosts));
	return 0;
}

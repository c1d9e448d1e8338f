/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Posts to a fleet's server, over one connection. Errors that time may cure have the code EHOSTDOWN. */
#ifndef OP_FLEET_HTTP_H
#define OP_FLEET_HTTP_H

#include "libop/base/buffer.h"
#include "libop/fleet/access.h"

#define OP_FLEET_ANSWER_MAX (2ULL << 30)

struct op_fleet_http;

struct op_fleet_post {
	const char *parameters; /* the URL's query, in which nothing needs escaping */
	const struct op_buffer *body;
	bool gzipped;
};

/*
 * Does not connect yet. @url and @access must outlast the result. *@query receives the query part of
 * @url, or NULL, to free().
 */
op_must_check struct op_error *op_fleet_http_create(const char *url,
						    const struct op_fleet_access *access,
						    char **query, struct op_fleet_http **out);
void op_fleet_http_destroy(struct op_fleet_http *http);
/* Replaces @answer by the body of the response, whatever its @status. */
op_must_check struct op_error *op_fleet_http_post(struct op_fleet_http *http,
						  const struct op_fleet_post *post, long *status,
						  struct op_buffer *answer);

#endif

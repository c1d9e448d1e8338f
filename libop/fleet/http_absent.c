// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands in for http.c in a build without libcurl. */
#include "libop/fleet/http.h"

#include <errno.h>

static op_must_check struct op_error *left_out(void)
{
	return op_error_new(ENOTSUP, "install libcurl4-openssl-dev and build again",
			    "fleets were left out of this build");
}

struct op_error *op_fleet_http_create(const char *url, const struct op_fleet_access *access,
				      char **query, struct op_fleet_http **out)
{
	return left_out();
}

void op_fleet_http_destroy(struct op_fleet_http *http)
{
}

struct op_error *op_fleet_http_post(struct op_fleet_http *http, const struct op_fleet_post *post,
				    long *status, struct op_buffer *answer)
{
	return left_out();
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The functions of libmicrohttpd. It is loaded on first use, since it brings in GnuTLS, which would
 * double the time that every other report takes to start.
 */
#ifndef OP_UTILS_OPREPORT_SERVE_HTTP_H
#define OP_UTILS_OPREPORT_SERVE_HTTP_H

#include <microhttpd.h>

#include "libop/base/error.h"

/* clang-format off */
#define OP_HTTP_FUNCTIONS(each) \
	each(start_daemon) each(stop_daemon) each(run) each(get_timeout) each(get_daemon_info) \
	each(get_connection_info) each(get_connection_values) each(lookup_connection_value) \
	each(suspend_connection) each(resume_connection) each(create_response_from_buffer) \
	each(create_response_from_fd64) each(add_response_header) each(queue_response) \
	each(destroy_response)
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OP_HTTP_DECLARE(name) __typeof__(MHD_##name) *name;

struct op_http {
	OP_HTTP_FUNCTIONS(OP_HTTP_DECLARE)
};

op_must_check struct op_error *op_http_load(struct op_http *http);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands in for the server in a build without libmicrohttpd. */
#include "utils/opreport/report.h"

struct op_error *op_report_serve(const struct op_report *report)
{
	return op_error_new(ENOTSUP,
			    "install libmicrohttpd-dev and build again, or use --format=html",
			    "--serve was left out of this build");
}

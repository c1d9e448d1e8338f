// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --hosts: lists a fleet's hosts, with what they sent and what they lost. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/sessions.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

enum {
	TIME_WIDTH = 26,
	NUMBER_WIDTH = 12,
	NAME_WIDTH_MAX = 48
};

static void put_line(struct op_buffer *b, const struct op_fleet_host *host, size_t name_width)
{
	const uint64_t times[] = { host->start, host->end },
		       numbers[] = { host->samples, host->lost, host->unsent };
	size_t start = b->size;

	op_put_printable(b, *host->name ? host->name : "-", " ");
	op_put_padding(b, start, name_width);
	for (size_t i = 0; i < OP_ARRAY_SIZE(times); i++) {
		start = b->size;
		op_put_time(b, times[i]);
		op_put_padding(b, start, TIME_WIDTH);
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(numbers); i++)
		op_put_format(b, "%-*" PRIu64 " ", NUMBER_WIDTH - 1, numbers[i]);
	for (const char *c = host->labels; *c && c[1]; c++)
		op_put_bytes(b, *c == '\n' ? " " : c, 1);
	op_put_text(b, *host->labels ? "\n" : "-\n");
}

struct op_error *op_report_hosts(const struct op_report *report)
{
	op_cleanup(op_fleet_hosts_deinit) struct op_fleet_hosts hosts = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };
	size_t width = strlen("host");

	if (report->order.n)
		return op_error_new(EINVAL, "--by=host ranks them",
				    "--sort: hosts are listed by name");
	OP_TRY(op_list_hosts(&report->args.query, &hosts));
	op_warn(report->args.query.notices, op_unsent_segments_warning(&hosts.profile.stats));
	op_vec_each(host, &hosts)
		width = op_max(width, op_min(strlen(host->name), (size_t)NAME_WIDTH_MAX));
	width += 2;
	if (!report->no_header)
		op_put_format(&b, "%-*s%-*s%-*s%-*s%-*s%-*slabels\n", (int)width, "host",
			      TIME_WIDTH, "first", TIME_WIDTH, "last", NUMBER_WIDTH, "samples",
			      NUMBER_WIDTH, "lost", NUMBER_WIDTH, "unsent");
	for (size_t i = 0; i < hosts.n; i++)
		put_line(&b, &hosts.v[report->order.reverse ? hosts.n - 1 - i : i], width);
	return op_write_buffer(report->out, &b);
}

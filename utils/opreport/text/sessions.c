// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --sessions: lists the stored sessions. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/sessions.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

#define TITLES                                                                                 \
	"session       from                      to                        samples    lost   " \
	"size    state      host\n"

/* Pads the cell that began at *@start to @width, and begins the next one. */
static void end_cell(struct op_buffer *b, size_t *start, size_t width)
{
	op_put_padding(b, *start, width);
	*start = b->size;
}

static void put_size(struct op_buffer *b, uint64_t bytes)
{
	double size = (double)bytes / 1024;
	const char *unit = "KMGT";

	for (; size >= 1000 && unit[1]; unit++)
		size /= 1024;
	op_put_format(b, "%.1f%c", size, *unit);
}

static void put_line(struct op_buffer *b, const struct op_session_info *info)
{
	const char *idle = info->summary.segments ? "closed" : "empty";
	size_t start = b->size;

	op_put_printable(b, info->name, NULL);
	end_cell(b, &start, 14);
	op_put_time(b, info->summary.start);
	end_cell(b, &start, 26);
	op_put_time(b, info->summary.end);
	end_cell(b, &start, 26);
	op_put_format(b, "%" PRIu64, info->summary.samples);
	end_cell(b, &start, 11);
	op_put_format(b, "%" PRIu64, op_stats_lost(&info->summary.stats));
	end_cell(b, &start, 7);
	put_size(b, info->summary.bytes);
	end_cell(b, &start, 8);
	op_put_text(b, info->summary.live ? "recording" : info->summary.foreign_format ?: idle);
	end_cell(b, &start, 11);
	op_put_printable(b, *info->summary.host ? info->summary.host : "-", " ");
	op_put_text(b, "\n");
}

struct op_error *op_report_sessions(const struct op_report *report)
{
	op_cleanup(op_session_list_deinit) struct op_session_list list = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };

	OP_TRY(op_list_sessions(&report->args.query, &list));
	if (!report->no_header)
		op_put_text(&b, TITLES);
	op_vec_each(info, &list)
		put_line(&b, info);
	return op_write_buffer(report->out, &b);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --sessions: lists the stored sessions. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/sessions.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

static void put_name(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_printable(b, info->name, NULL);
}

static void put_start(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_time(b, info->summary.start);
}

static void put_end(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_time(b, info->summary.end);
}

static void put_samples(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_format(b, "%" PRIu64, info->summary.samples);
}

static void put_lost(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_format(b, "%" PRIu64, op_stats_lost(&info->summary.stats));
}

static void put_size(struct op_buffer *b, const struct op_session_info *info)
{
	double size = (double)info->summary.bytes / 1024;
	const char *unit = "KMGT";

	for (; size >= 1000 && unit[1]; unit++)
		size /= 1024;
	op_put_format(b, "%.1f%c", size, *unit);
}

static void put_host(struct op_buffer *b, const struct op_session_info *info)
{
	op_put_printable(b, *info->summary.host ? info->summary.host : "-", " ");
}

static void put_state(struct op_buffer *b, const struct op_session_info *info)
{
	const char *idle = info->summary.segments ? "closed" : "empty";

	op_put_text(b, info->summary.live ? "recording" : info->summary.foreign_format ?: idle);
}

static const struct {
	const char *title;
	size_t width;
	void (*put)(struct op_buffer *b, const struct op_session_info *info);
} fields[] = {
	{ "session", 14, put_name },	{ "from", 26, put_start }, { "to", 26, put_end },
	{ "samples", 11, put_samples }, { "lost", 7, put_lost },   { "size", 8, put_size },
	{ "state", 11, put_state },	{ "host", 0, put_host },
};

/* Adds the line for a session, or the titles if @info is NULL. */
static void put_line(struct op_buffer *b, const struct op_session_info *info)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
		size_t start = b->size;

		if (info)
			fields[i].put(b, info);
		else
			op_put_text(b, fields[i].title);
		if (fields[i].width)
			op_put_padding(b, start, fields[i].width);
	}
	op_put_text(b, "\n");
}

struct op_error *op_report_sessions(const struct op_report *report)
{
	op_cleanup(op_session_list_deinit) struct op_session_list list = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };

	OP_TRY(op_list_sessions(&report->args.query, &list));
	if (!report->no_header)
		put_line(&b, NULL);
	op_vec_each(info, &list)
		put_line(&b, info);
	return op_write_buffer(report->out, &b);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* The summary: a line for each application, and under it one for each of its images. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

#define TITLE_WIDTH 17

static void put_title(struct op_buffer *b, const struct op_result *result,
		      const struct op_column *column)
{
	op_auto_buffer struct op_buffer title = { 0 };

	if (result->axes & OP_AXIS_CPU) {
		op_put_id(&title, "cpu:", column->cpu, "");
	} else if (result->axes & OP_AXIS_TGID) {
		op_put_id(&title, "tgid:", column->tgid, "");
	} else if (result->axes & OP_AXIS_TID) {
		op_put_id(&title, "tid:", column->tid, "");
	} else {
		op_put_printable(&title, column->event->name, NULL);
		op_put_format(&title, ":%" PRIu64, column->event->count);
	}
	if (title.size > TITLE_WIDTH)
		op_put_format(b, "%.*s...|", TITLE_WIDTH - 3, op_buffer_text(&title));
	else
		op_put_format(b, "%*s|", TITLE_WIDTH, op_buffer_text(&title));
}

static void put_titles(struct op_buffer *b, const struct op_report *report, const char *indent)
{
	static const char *const under[] = { "  samples|      %|", "------------------" };

	if (report->no_header)
		return;
	op_put_text(b, indent);
	op_vec_each(column, &report->result->columns)
		put_title(b, report->result, column);
	for (size_t i = 0; i < OP_ARRAY_SIZE(under); i++) {
		op_put_format(b, "\n%s", indent);
		op_vec_each(column, &report->result->columns)
			op_put_text(b, under[i]);
	}
	op_put_text(b, "\n");
}

static void put_row(struct op_buffer *b, const struct op_report *report, const struct op_row *row,
		    const uint64_t *whole)
{
	const char *name = row->image ? row->image->name : row->app;

	op_put_text(b, row->image ? "\t" : "");
	for (size_t i = 0; i < report->result->columns.n; i++) {
		op_put_format(b, "%9" PRIu64 " ", row->self[i]);
		op_put_percent(b, row->self[i], whole[i]);
		op_put_text(b, " ");
	}
	op_put_between(b, "", report->long_filenames ? name : op_basename(name), "\n");
}

/* Prints an application's images, from @first to @end, unless its executable is the only one. */
static void put_images(struct op_buffer *b, const struct op_report *report,
		       struct op_row *const *first, struct op_row *const *end,
		       const uint64_t *whole)
{
	if (end - first == 1 && (*first)->image->name == (*first)->app)
		return;
	put_titles(b, report, "\t");
	for (; first < end; first++)
		put_row(b, report, *first, whole);
}

struct op_error *op_report_summary(const struct op_report *report)
{
	struct op_order order = { .reverse = report->order.reverse, .full_names = true };
	op_auto_rows struct op_rows apps = { 0 }, images = { 0 };
	op_cleanup(op_map_deinit) struct op_map first_image = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };

	OP_TRY(op_rows_by_app(report->result, &apps));
	OP_TRY(op_rows_by_image(report->result, &images));
	op_rows_sort(&apps, &order);
	order.keys[order.n++] = OP_SORT_APP;
	op_rows_sort(&images, &order);
	for (size_t i = images.n; i-- > 0;)
		OP_TRY(op_map_set(&first_image, (uintptr_t)images.v[i]->app, &images.v[i]));
	if (!report->no_header)
		op_put_header(&b, report->result, "");
	put_titles(&b, report, "");
	op_vec_each(it, &apps) {
		const struct op_row *app = *it;
		struct op_row *const *first = op_map_get(&first_image, (uintptr_t)app->app);
		struct op_row *const *end = first;

		if (!op_report_shows(report, app, apps.totals))
			continue;
		while (end < images.v + images.n && (*end)->app == app->app)
			end++;
		put_row(&b, report, app, apps.totals);
		put_images(&b, report, first, end,
			   report->global_percent ? apps.totals : app->self);
	}
	return op_write_buffer(report->out, &b);
}

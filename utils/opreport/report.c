// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/report.h"

#include <time.h>

#include "libop/base/text.h"
#include "libop/query/calltree.h"

bool op_report_shows(const struct op_report *report, const struct op_row *row,
		     const uint64_t *totals)
{
	const uint64_t *values = report->order.inclusive && row->total ? row->total : row->self;

	for (size_t i = 0; i < report->result->columns.n; i++)
		if (op_percent(values[i], totals[i]) >= report->args.threshold)
			return true;
	return false;
}

uint32_t op_report_one_column(const struct op_report *report)
{
	const struct op_result *result = report->result;
	const struct op_column *chosen = result->columns.v;

	op_vec_each(column, &result->columns)
		if (column->event < chosen->event)
			chosen = column;
	if (result->columns.n > 1)
		op_warnf(result->query->notices, EINVAL, "choose another with event:NAME",
			 "this format holds one event, and shows %s", chosen->event->name);
	return (uint32_t)(chosen - result->columns.v);
}

uint32_t op_report_line_flags(const struct op_report *report)
{
	return (report->debug_info ? OP_CALLTREE_LINES : 0) |
	       (report->long_filenames ? OP_CALLTREE_WHOLE_PATHS : 0);
}

struct op_grid op_local_grid(uint64_t step, uint64_t when)
{
	time_t second = (time_t)(when / OP_NS_PER_S);
	struct tm tm = { 0 };

	tzset();
	localtime_r(&second, &tm);

	uint64_t offset = (uint64_t)labs(tm.tm_gmtoff) * OP_NS_PER_S % step;

	return (struct op_grid){ .step = step,
				 .phase = tm.tm_gmtoff >= 0 ? offset : step - offset };
}

void op_put_image_name(struct op_buffer *b, const struct op_result *result, const char *name,
		       bool full)
{
	const char *root = *result->archive ? result->archive : result->query->root;

	if (full && root && *name == '/') {
		op_auto_free char *copy = op_format("%s%s", root, name);

		if (copy && !access(copy, F_OK))
			op_put_printable(b, root, NULL);
	}
	op_put_printable(b, full ? name : op_basename(name), NULL);
}

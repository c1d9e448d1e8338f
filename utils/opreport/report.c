// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/report.h"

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
		op_warn(result->query->notices,
			op_error_new(EINVAL, "choose another with event:NAME",
				     "this format holds one event, and shows %s",
				     chosen->event->name));
	return (uint32_t)(chosen - result->columns.v);
}

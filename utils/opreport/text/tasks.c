// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --processes and --threads: a row for each process, or for each name of a thread. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/profile/labels.h"
#include "libop/query/task_rows.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

enum {
	VALUE_WIDTH = 9,
	PERCENT_WIDTH = 9,
	SHORT_ID_DIGITS = 12,
	WIDTH_MAX = 48, /* a longer cell shifts the rest of its own row only */
};

enum task_column {
	PID,
	USER,
	STARTED,
	THREAD,
	NAME,
	EXECUTABLE,
	HOST,
	UNIT,
	CONTAINER,
	POD,
	COMMAND,
	TASK_COLUMNS
};

static const char *const titles[TASK_COLUMNS] = {
	"pid",	"user", "started",   "thread", "name",	  "executable",
	"host", "unit", "container", "pod",    "command",
};

static const char *executable(const struct op_report *report, const struct op_task_row *row)
{
	return report->long_filenames ? row->app : op_basename(row->app);
}

/* All kernel threads have one application, so their own names tell them apart. */
static const char *name_of(const struct op_task_row *row)
{
	if (*row->started_as)
		return row->started_as;
	return *row->app == '[' && *row->process.comm ? row->process.comm : op_basename(row->app);
}

static void put_label(struct op_buffer *b, const struct op_report *report,
		      const struct op_task_row *row, enum op_label_kind label)
{
	char value[OP_LABEL_SIZE];

	if (!op_label_of(row->cgroup, label, value))
		return;
	if (label == OP_LABEL_CONTAINER && !report->long_filenames && op_is_container_id(value))
		value[SHORT_ID_DIGITS] = '\0';
	op_put_printable(b, value, NULL);
}

static void put_user(struct op_buffer *b, const struct op_task_row *row)
{
	const char *user = op_task_row_user(row);

	if (user)
		op_put_printable(b, user, NULL);
	else if (row->process.uid != OP_NONE)
		op_put_format(b, "%" PRIu32, row->process.uid);
}

/* Appends nothing if the row has no value there. */
static void put_cell(struct op_buffer *b, const struct op_report *report,
		     const struct op_task_row *row, enum task_column column)
{
	const char *texts[TASK_COLUMNS] = {
		[THREAD] = row->thread,
		[NAME] = name_of(row),
		[EXECUTABLE] = executable(report, row),
		[HOST] = row->host,
		[COMMAND] = row->process.command_line,
	};

	if (texts[column])
		op_put_printable(b, texts[column], NULL);
	else if (column == PID && row->process.pid == OP_NONE)
		op_put_text(b, "others");
	else if (column == PID)
		op_put_format(b, "%" PRIu32, row->process.pid);
	else if (column == USER)
		put_user(b, row);
	else if (column == STARTED)
		op_put_time(b, row->process.started);
	else
		put_label(b, report, row,
			  column == UNIT ? OP_LABEL_UNIT :
			  column == POD	 ? OP_LABEL_POD :
					   OP_LABEL_CONTAINER);
}

/* Whether @row has something in an optional column that the other columns do not tell. */
static bool needs(const struct op_report *report, const struct op_task_row *row,
		  enum task_column column, size_t cell_size)
{
	switch (column) {
	case PID:
	case USER:
	case STARTED:
		return report->processes;
	case THREAD:
		return report->threads;
	case EXECUTABLE:
		return strcmp(name_of(row), executable(report, row)) != 0;
	case HOST:
		return *row->host && row->host != report->result->origin->host;
	default:
		return cell_size;
	}
}

/* Gives the width of each column, or 0 for one that is left out. */
static void measure(const struct op_report *report, const struct op_task_rows *rows, size_t *widths)
{
	op_auto_buffer struct op_buffer cell = { 0 };

	for (enum task_column column = 0; column < TASK_COLUMNS; column++) {
		size_t widest = strlen(titles[column]);
		bool shown = false;

		op_vec_each(row, rows) {
			op_buffer_cut(&cell, 0);
			put_cell(&cell, report, row, column);
			shown |= needs(report, row, column, cell.size);
			widest = op_max(widest, op_min(cell.size, (size_t)WIDTH_MAX));
		}
		widths[column] = shown ? widest + 2 : 0;
	}
}

/* A NULL @row stands for the titles. */
static void put_line(struct op_buffer *b, const struct op_report *report,
		     const struct op_task_row *row, const size_t *widths)
{
	const struct op_result *result = report->result;
	size_t start = b->size, width = 0;

	op_vec_each(column, &result->columns) {
		const char *title = op_unit_name(column->unit);
		uint64_t value = row ? row->values[column - result->columns.v] : 0;

		if (row)
			op_put_format(b, "%" PRIu64, value);
		else
			op_put_text(b, title);
		op_put_padding(b, start, op_max(strlen(title) + 1, (size_t)VALUE_WIDTH));
		start = b->size;
		if (row)
			op_put_percent(b, value, column->total);
		else
			op_put_text(b, "%");
		op_put_padding(b, start, PERCENT_WIDTH);
		start = b->size;
	}
	for (enum task_column column = 0; column < TASK_COLUMNS; column++) {
		if (!widths[column])
			continue;
		if (width)
			op_put_padding(b, start, width);
		start = b->size;
		width = widths[column];
		if (row)
			put_cell(b, report, row, column);
		else
			op_put_text(b, titles[column]);
		op_put_text(b, b->size == start ? "-" : "");
	}
	op_put_text(b, "\n");
}

static bool reaches_threshold(const struct op_report *report, const struct op_task_row *row)
{
	for (size_t i = 0; i < report->result->columns.n; i++)
		if (op_percent(row->values[i], report->result->columns.v[i].total) >=
		    report->args.threshold)
			return true;
	return false;
}

struct op_error *op_report_tasks(const struct op_report *report)
{
	const struct op_result *result = report->result;
	op_auto_task_rows struct op_task_rows rows = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };
	size_t widths[TASK_COLUMNS];

	if (report->order.n > 1 || (report->order.n && report->order.keys[0] != OP_SORT_SAMPLE))
		return op_error_new(EINVAL, "leave it out",
				    "--sort: %s are sorted by their samples",
				    report->processes ? "processes" : "threads");
	OP_TRY(report->processes ? op_rows_by_process(result, &rows) :
				   op_rows_by_thread(result, &rows));
	op_vec_keep(row, &rows, reaches_threshold(report, row));
	measure(report, &rows, widths);
	if (!report->no_header) {
		op_put_header(&b, result, "");
		put_line(&b, report, NULL, widths);
	}
	for (size_t i = 0; i < rows.n; i++)
		put_line(&b, report, &rows.v[report->order.reverse ? rows.n - 1 - i : i], widths);
	return op_write_buffer(report->out, &b);
}

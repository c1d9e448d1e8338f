// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/export/json_tasks.h"

#include "libop/profile/labels.h"
#include "libop/query/task_rows.h"
#include "utils/opreport/export/json_writer.h"

static void put_text_or_null(struct op_buffer *b, const char *key, const char *text)
{
	op_json_text(b, key, *text ? text : NULL);
}

static void put_number_or_null(struct op_buffer *b, const char *key, uint64_t number, bool known)
{
	if (known)
		op_json_number(b, key, number);
	else
		op_json_text(b, key, NULL);
}

static void put_process(struct op_buffer *b, const struct op_task_row *row)
{
	const struct op_profile_process *process = &row->process;
	char value[OP_LABEL_SIZE];

	put_number_or_null(b, "pid", process->pid, process->pid != OP_NONE);
	put_text_or_null(b, "name", process->comm);
	put_number_or_null(b, "uid", process->uid, process->uid != OP_NONE);
	op_json_text(b, "user", op_task_row_user(row));
	put_number_or_null(b, "start_ms", process->started / OP_NS_PER_MS, process->started);
	put_text_or_null(b, "command_line", process->command_line);
	put_text_or_null(b, "host", row->host);
	put_text_or_null(b, "cgroup", row->cgroup);
	for (enum op_label_kind label = 0; label < OP_LABELS; label++)
		op_json_text(b, op_label_name(label), op_label_of(row->cgroup, label, value));
}

static op_must_check struct op_error *put_rows(struct op_buffer *b, const struct op_result *result,
					       bool processes)
{
	op_auto_task_rows struct op_task_rows rows = { 0 };

	OP_TRY(processes ? op_rows_by_process(result, &rows) : op_rows_by_thread(result, &rows));
	op_json_open(b, processes ? "processes" : "threads", "[");
	op_vec_each(row, &rows) {
		op_json_open(b, NULL, "\n{");
		if (processes)
			put_process(b, row);
		else
			op_json_text(b, "name", row->thread);
		op_json_text(b, "app", row->app);
		put_text_or_null(b, "started_as", row->started_as);
		op_json_open(b, "value", "[");
		for (size_t i = 0; i < result->columns.n; i++)
			op_json_number(b, NULL, row->values[i]);
		op_put_text(b, "]}");
	}
	op_put_text(b, "]");
	return NULL;
}

struct op_error *op_json_processes(struct op_buffer *b, const struct op_result *result)
{
	return put_rows(b, result, true);
}

struct op_error *op_json_threads(struct op_buffer *b, const struct op_result *result)
{
	return put_rows(b, result, false);
}

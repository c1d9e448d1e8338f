// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/process.h"

#include <string.h>

#include "libop/base/file.h"

#define START_TIME_FIELD 22

/* Takes the last number on the line of @key: the file system UID, or the innermost PID. */
static void last_number(const char *status, const char *key, uint32_t *value)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	if (tab)
		*value = (uint32_t)strtoul(tab, NULL, 10);
}

void op_task_read(struct op_task *task, uint32_t tgid, uint32_t tid)
{
	op_auto_buffer struct op_buffer text = { 0 };

	*task = (struct op_task){ .tgid = tgid, .tid = tid, .inner_tgid = tgid, .uid = geteuid() };
	if (op_failed(op_read_proc(tgid, "stat", &text)))
		return;

	/* The second field is the command's name, which may contain blanks and parentheses. */
	const char *field = strrchr(op_buffer_text(&text), ')');

	for (int n = 2; field && n < START_TIME_FIELD; n++)
		field = strchr(field + 1, ' ');
	if (!field)
		return;
	task->started = strtoull(field, NULL, 10) * (OP_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
	task->alive = !op_failed(op_read_proc(tgid, "status", &text)) && text.size;
	last_number(op_buffer_text(&text), "\nUid:", &task->uid);
	last_number(op_buffer_text(&text), "\nNStgid:", &task->inner_tgid);
}

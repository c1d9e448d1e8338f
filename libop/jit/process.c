// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/process.h"

#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"

#define PF_FORKNOEXEC 0x40

/* The fields of /proc/PID/stat. */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_START_TIME = 22,
	STAT_START_STACK = 28,
};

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
	uint64_t stat[STAT_START_STACK + 1];

	for (int n = 3; n <= STAT_START_STACK; n++) {
		field = field ? strchr(field + 1, ' ') : NULL;
		if (!field)
			return;
		stat[n] = strtoull(field, NULL, 10);
	}
	task->parent = (uint32_t)stat[STAT_PARENT];
	task->forked = stat[STAT_FLAGS] & PF_FORKNOEXEC;
	task->stack = stat[STAT_START_STACK];
	/* The kernel gives the time in the reader's namespace. */
	task->started = stat[STAT_START_TIME] * (OP_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK)) -
			op_own_clock_offsets()->boottime;
	task->alive = !op_failed(op_read_proc(tgid, "status", &text)) && text.size;
	last_number(op_buffer_text(&text), "\nUid:", &task->uid);
	last_number(op_buffer_text(&text), "\nNStgid:", &task->inner_tgid);
}

bool op_task_read_forker(const struct op_task *task, struct op_task *forker)
{
	if (!task->alive || !task->forked || !task->stack)
		return false;
	op_task_read(forker, task->parent, task->parent);
	/* A parent with another stack has adopted it, or has called exec since. */
	return forker->alive && forker->stack == task->stack;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/sleepers/proc_text.h"

#include <stdlib.h>
#include <string.h>

#include "libop/base/text.h"

#define PF_EXITING 0x4
#define CGROUP2_LINE "0::/"

/* Fields of /proc/PID/stat, counted from the end of the name. */
enum {
	STAT_FLAGS = 7,
	STAT_START_STACK = 26,
	STAT_PROCESSOR = 37
};

/* A thread's name has its newlines escaped, so it cannot imitate a key. */
static const char *value_of(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? at + strlen(key) : "";
}

bool op_proc_parse_status(const char *text, struct op_proc_status *out)
{
	*out = (struct op_proc_status){
		.tgid = (uint32_t)strtoul(value_of(text, "\nTgid:"), NULL, 10),
		.switches = strtoull(value_of(text, "\nvoluntary_ctxt_switches:"), NULL, 10) +
			    strtoull(value_of(text, "\nnonvoluntary_ctxt_switches:"), NULL, 10),
		.state = *value_of(text, "\nState:\t"),
	};
	return out->tgid && out->state && out->state != 'Z' && out->state != 'X';
}

static uint64_t stat_field(const char *text, int index)
{
	const char *at = strrchr(text, ')');

	while (at && index--)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

bool op_proc_parse_stat(const char *text, struct op_proc_stat *out)
{
	uint64_t start_stack = stat_field(text, STAT_START_STACK);

	out->cpu = (uint32_t)stat_field(text, STAT_PROCESSOR);
	out->word_size = start_stack > UINT32_MAX ? 8 : start_stack ? 4 : 0;
	return *text && !(stat_field(text, STAT_FLAGS) & PF_EXITING);
}

/* The file has "running", or "-1 SP IP", or a system call's number, its arguments, SP and IP. */
bool op_proc_parse_syscall(const char *text, unsigned int word_size, struct op_regs *out)
{
	uint64_t fields[1 + OP_SYSCALL_ARGS + 2];
	char *end = NULL;
	size_t n = 0;

	for (const char *at = text; n < OP_ARRAY_SIZE(fields); at = end, n++) {
		fields[n] = strtoull(at, &end, 0);
		if (end == at)
			break;
	}
	if ((n != 3 && n != OP_ARRAY_SIZE(fields)) || !fields[n - 1])
		return false;
	*out = op_arch_regs_from_syscall(n == 3 ? NULL : fields + 1, fields[n - 2], fields[n - 1],
					 word_size);
	return true;
}

const char *op_proc_parse_cgroup(char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		if (!op_starts_with(line, CGROUP2_LINE))
			continue;

		const char *path = line + strlen(CGROUP2_LINE);

		/* A cgroup outside the reader's cgroup namespace has a path that leads upwards. */
		return !strcmp(path, "..") || op_starts_with(path, "../") ? NULL : path;
	}
	return NULL;
}

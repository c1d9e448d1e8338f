// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/procfs.h"

#include <signal.h>

#include "libop/base/file.h"

#define PF_KTHREAD 0x00200000
#define task_path(tgid, tid, name) op_short_path("/proc/%u/task/%u/" name, tgid, tid)

bool op_thread_exists(uint32_t tid)
{
	return kill((pid_t)tid, 0) == 0 || errno != ESRCH;
}

bool op_read_thread_status(uint32_t tgid, uint32_t tid, struct op_thread_status *status)
{
	char text[256];

	op_read_start(task_path(tgid, tid, "stat"), text, sizeof(text));

	/* The name may contain ')', but the later fields cannot, so the last one ends it. */
	char *name = strchr(text, '('), *field = strrchr(text, ')');

	if (!name || !field || field < name)
		return false;
	*status = (struct op_thread_status){ 0 };
	memcpy(status->comm, name + 1,
	       op_min((size_t)(field - name - 1), sizeof(status->comm) - 1));
	/* The flags are the seventh field after the name. */
	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	status->in_kernel = field && strtoul(field, NULL, 10) & PF_KTHREAD;
	return true;
}

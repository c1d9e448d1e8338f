// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/tracefs.h"

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "libop/base/file.h"

struct op_error *op_tracefs_open(int *dir)
{
	struct statfs kind;

	*dir = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (*dir >= 0 && !fstatfs(*dir, &kind) && kind.f_type == TRACEFS_MAGIC)
		return NULL;
	op_closep(dir);

	op_auto_close int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		*dir = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (*dir >= 0)
		return NULL;
	return op_error_os(errno,
			   errno == EPERM ? "run as root" : "mount tracefs on /sys/kernel/tracing",
			   "cannot reach the kernel's probes");
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/cgroup.h"

#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "libop/base/text.h"

bool op_is_cgroup(const char *path)
{
	struct statfs fs;
	struct stat st;

	return !statfs(path, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC && !stat(path, &st) &&
	       S_ISDIR(st.st_mode);
}

char *op_find_cgroup(const char *name)
{
	op_auto_fclose FILE *mounts = fopen("/proc/self/mounts", "re");
	struct mntent mount;
	char text[4096];

	while (mounts && getmntent_r(mounts, &mount, text, sizeof(text))) {
		if (strcmp(mount.mnt_type, "cgroup2") != 0)
			continue;

		op_auto_free char *dir = op_format("%s/%s", mount.mnt_dir, name);

		if (dir && op_is_cgroup(dir))
			return realpath(dir, NULL);
	}
	return NULL;
}

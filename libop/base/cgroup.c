// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/cgroup.h"

#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "libop/base/file.h"
#include "libop/base/strings.h"
#include "libop/base/text.h"
#include "libop/base/vec.h"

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

/*
 * fts(3) will not do. It either stats each of a group's many files, or trusts a count of
 * subdirectories that it took before the visit.
 */
struct op_error *op_walk_cgroups(const char *top, op_cgroup_visitor visit, void *data)
{
	op_cleanup(op_strings_deinit) struct op_strings paths = { 0 };
	op_auto_vec OP_VEC(const char *) dirs = { 0 };
	dev_t device = 0;

	OP_TRY(op_vec_push(&dirs, top));
	for (size_t i = 0; i < dirs.n; i++) {
		const char *dir = dirs.v[i];
		struct stat st;

		if (stat(dir, &st) < 0 || (i && st.st_dev != device))
			continue;
		device = st.st_dev;
		OP_TRY(visit(data, dir, st.st_ino));

		op_auto_closedir DIR *list = op_open_dir(AT_FDCWD, dir, 0);

		for (const struct dirent *entry; list && (entry = op_next_entry(list));) {
			if (entry->d_type != DT_DIR)
				continue;

			op_auto_free char *path = op_format("%s/%s", dir, entry->d_name);
			const char *child = path ? op_strings_add(&paths, path) : NULL;

			OP_TRY_ALLOC(child);
			OP_TRY(op_vec_push(&dirs, child));
		}
	}
	return NULL;
}

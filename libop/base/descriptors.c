// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/descriptors.h"

#include <sys/resource.h>

#include "libop/base/file.h"

struct op_descriptors op_descriptors_count(void)
{
	op_auto_closedir DIR *dir = op_open_dir(AT_FDCWD, "/proc/self/fd", 0);
	bool full = !dir && errno == EMFILE;
	struct op_descriptors count = { 0 };
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	count.limit = (size_t)limit.rlim_cur;
	count.open = full ? count.limit : 0;
	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));)
		count.open += strtol(entry->d_name, NULL, 10) != dirfd(dir);
	if (count.limit > count.open + OP_DESCRIPTORS_RESERVED)
		count.spare = count.limit - count.open - OP_DESCRIPTORS_RESERVED;
	return count;
}

// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/cgroups.h"

#include <fts.h>
#include <string.h>

#include "libop/base/cgroup.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

#define WALK_EVERY_NS OP_NS_PER_S

static void add_path(struct op_cgroups *cgroups, uint64_t id, const char *path)
{
	const char *copy = op_strings_add(&cgroups->strings, *path ? path : "/");

	if (copy)
		op_ignore_error(op_map_set(&cgroups->paths, id, (void *)copy));
}

/* A cgroup's ID is the inode number of its directory. */
static void add_from_task(struct op_cgroups *cgroups, uint32_t tid)
{
	op_auto_buffer struct op_buffer text = { 0 };
	struct stat st;

	if (op_failed(op_read_proc(tid, "cgroup", &text)) || !text.size)
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		op_auto_free char *dir = op_starts_with(line, "0::") ?
						 op_format("%s%s", cgroups->mount, line + 3) :
						 NULL;

		if (dir && stat(dir, &st) == 0)
			add_path(cgroups, st.st_ino, line + 3);
	}
}

static void add_whole_hierarchy(struct op_cgroups *cgroups)
{
	char *roots[] = { cgroups->mount, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	struct stat st;

	if (!walk)
		return;
	for (FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D && stat(entry->fts_path, &st) == 0)
			add_path(cgroups, st.st_ino, entry->fts_path + strlen(cgroups->mount));
	fts_close(walk);
}

const char *op_cgroup_path(struct op_cgroups *cgroups, uint64_t id, uint32_t tid)
{
	if (!cgroups->mount)
		cgroups->mount = op_find_cgroup("/") ?: strdup("");
	if (!id || !cgroups->mount || !*cgroups->mount)
		return "";
	if (!op_map_get(&cgroups->paths, id))
		add_from_task(cgroups, tid);
	if (!op_map_get(&cgroups->paths, id) &&
	    op_clock_ns(CLOCK_MONOTONIC) - cgroups->walked_at >= WALK_EVERY_NS) {
		add_whole_hierarchy(cgroups);
		cgroups->walked_at = op_clock_ns(CLOCK_MONOTONIC);
	}
	return op_map_get(&cgroups->paths, id) ?: "";
}

void op_cgroups_deinit(struct op_cgroups *cgroups)
{
	op_map_deinit(&cgroups->paths);
	op_strings_deinit(&cgroups->strings);
	free(cgroups->mount);
	*cgroups = (struct op_cgroups){ 0 };
}

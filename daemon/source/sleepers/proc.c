// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/sleepers/proc.h"

#include "daemon/source/sleepers/proc_text.h"
#include "libop/base/cgroup.h"
#include "libop/base/file.h"

static bool read_status(uint32_t tid, struct op_proc_status *out)
{
	op_auto_buffer struct op_buffer text = { 0 };

	return !op_failed(op_read_proc(tid, "status", &text)) &&
	       op_proc_parse_status(op_buffer_text(&text), out);
}

bool op_proc_still_waits(const struct op_sleeper *sleeper)
{
	struct op_proc_status now;

	return read_status(sleeper->record.tid, &now) && now.switches == sleeper->switches &&
	       (now.state != 'R' || sleeper->record.sample.runnable);
}

/* A cgroup's ID is the inode number of its directory. */
static uint64_t cgroup_of(uint32_t tid, int mount)
{
	op_auto_buffer struct op_buffer text = { 0 };
	struct stat st;

	if (mount < 0 || op_failed(op_read_proc(tid, "cgroup", &text)))
		return 0;

	const char *path = op_proc_parse_cgroup(text.data);

	return path && !fstatat(mount, path, &st, AT_EMPTY_PATH) ? st.st_ino : 0;
}

struct op_error *op_proc_find_sleepers(const struct op_ids *tids, struct op_sleepers *found)
{
	op_auto_free char *cgroups = op_find_cgroup("/");
	op_auto_close int mount = cgroups ? open(cgroups, O_PATH | O_CLOEXEC) : -1;
	struct op_proc_status seen;
	struct op_proc_stat stat;
	char text[1024];

	op_vec_each(tid, tids) {
		if (!read_status(*tid, &seen) || seen.state == 'R')
			continue;
		op_read_start(op_short_path("/proc/%u/task/%u/stat", seen.tgid, *tid), text,
			      sizeof(text));
		if (!op_proc_parse_stat(text, &stat))
			continue;

		struct op_sleeper *sleeper = calloc(1, sizeof(*sleeper));

		OP_TRY_ALLOC(sleeper);
		sleeper->switches = seen.switches;
		sleeper->word_size = stat.word_size;
		sleeper->record = (struct op_record){
			.tgid = seen.tgid,
			.tid = *tid,
			.cpu = stat.cpu,
			.sample.cgroup = cgroup_of(*tid, mount),
		};
		op_sleepers_push(found, sleeper);
	}
	return NULL;
}

bool op_proc_read_regs(struct op_sleeper *sleeper)
{
	char text[256];

	op_read_start(op_short_path("/proc/%u/syscall", sleeper->record.tid), text, sizeof(text));
	return op_proc_parse_syscall(text, sleeper->word_size, &sleeper->record.sample.regs);
}

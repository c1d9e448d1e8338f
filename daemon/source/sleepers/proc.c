// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/sleepers/proc.h"

#include "libop/arch/syscall.h"
#include "libop/base/cgroup.h"
#include "libop/base/file.h"

#define PF_EXITING 0x4

/* Fields of /proc/PID/stat, counted from the end of the name. */
enum {
	STAT_FLAGS = 7,
	STAT_START_STACK = 26,
	STAT_PROCESSOR = 37
};

struct schedule {
	uint32_t tgid;
	uint64_t switches;
	char state;
};

/* A thread's name has its newlines escaped, so it cannot imitate a key. */
static const char *value_of(const struct op_buffer *text, const char *key)
{
	const char *at = strstr(op_buffer_text(text), key);

	return at ? at + strlen(key) : "";
}

static bool read_schedule(uint32_t tid, struct schedule *out)
{
	op_auto_buffer struct op_buffer text = { 0 };

	if (op_failed(op_read_proc(tid, "status", &text)))
		return false;
	*out = (struct schedule){
		.tgid = (uint32_t)strtoul(value_of(&text, "\nTgid:"), NULL, 10),
		.switches = strtoull(value_of(&text, "\nvoluntary_ctxt_switches:"), NULL, 10) +
			    strtoull(value_of(&text, "\nnonvoluntary_ctxt_switches:"), NULL, 10),
		.state = *value_of(&text, "\nState:\t"),
	};
	return out->tgid && out->state != 'Z' && out->state != 'X';
}

bool op_proc_still_waits(const struct op_sleeper *sleeper)
{
	struct schedule now;

	return read_schedule(sleeper->record.tid, &now) && now.switches == sleeper->switches &&
	       (now.state != 'R' || sleeper->record.sample.runnable);
}

static uint64_t stat_field(const char *text, int index)
{
	const char *at = strrchr(text, ')');

	while (at && index--)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

/* A cgroup's ID is the inode number of its directory. */
static uint64_t cgroup_of(uint32_t tid, int mount)
{
	op_auto_buffer struct op_buffer text = { 0 };
	struct stat st;

	if (mount < 0 || op_failed(op_read_proc(tid, "cgroup", &text)))
		return 0;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
		if (!strncmp(line, "0::/", 4) && !fstatat(mount, line + 4, &st, AT_EMPTY_PATH))
			return st.st_ino;
	return 0;
}

struct op_error *op_proc_find_sleepers(const struct op_ids *tids, struct op_sleepers *found)
{
	op_auto_free char *cgroups = op_find_cgroup("/");
	op_auto_close int mount = cgroups ? open(cgroups, O_PATH | O_CLOEXEC) : -1;
	struct schedule seen;
	char text[1024];

	op_vec_each(tid, tids) {
		if (!read_schedule(*tid, &seen) || seen.state == 'R')
			continue;
		op_read_start(op_short_path("/proc/%u/task/%u/stat", seen.tgid, *tid), text,
			      sizeof(text));
		if (!*text || stat_field(text, STAT_FLAGS) & PF_EXITING)
			continue;

		struct op_sleeper *sleeper = calloc(1, sizeof(*sleeper));
		uint64_t start_stack = stat_field(text, STAT_START_STACK);

		OP_TRY_ALLOC(sleeper);
		sleeper->switches = seen.switches;
		sleeper->word_size = start_stack > UINT32_MAX ? 8 : start_stack ? 4 : 0;
		sleeper->record = (struct op_record){
			.tgid = seen.tgid,
			.tid = *tid,
			.cpu = (uint32_t)stat_field(text, STAT_PROCESSOR),
			.sample.cgroup = cgroup_of(*tid, mount),
		};
		op_sleepers_push(found, sleeper);
	}
	return NULL;
}

/* The file has "running", or "-1 SP IP", or a system call's number, its arguments, SP and IP. */
bool op_proc_read_regs(struct op_sleeper *sleeper)
{
	uint64_t fields[1 + OP_SYSCALL_ARGS + 2];
	char text[256], *end = NULL;
	size_t n = 0;

	op_read_start(op_short_path("/proc/%u/syscall", sleeper->record.tid), text, sizeof(text));
	for (char *at = text; n < OP_ARRAY_SIZE(fields); at = end, n++) {
		fields[n] = strtoull(at, &end, 0);
		if (end == at)
			break;
	}
	if ((n != 3 && n != OP_ARRAY_SIZE(fields)) || !fields[n - 1])
		return false;
	sleeper->record.sample.regs = op_arch_regs_from_syscall(
		n == 3 ? NULL : fields + 1, fields[n - 2], fields[n - 1], sleeper->word_size);
	return true;
}

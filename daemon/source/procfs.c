// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/procfs.h"

#include <limits.h>
#include <signal.h>

#include "libop/base/file.h"

#define PF_KTHREAD 0x00200000
#define task_path(tgid, tid, name) op_short_path("/proc/%u/task/%u/" name, tgid, tid)

bool op_process_is_foreign(uint32_t tgid)
{
	char target[1];

	return readlink(task_path(tgid, tgid, "cwd"), target, sizeof(target)) < 0 &&
	       errno == EACCES;
}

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

bool op_maps_open(struct op_maps_reader *reader, uint32_t tgid, uint32_t tid)
{
	char exe[PATH_MAX];
	ssize_t length = readlink(task_path(tgid, tid, "exe"), exe, sizeof(exe));

	*reader = (struct op_maps_reader){
		.file = fopen(task_path(tgid, tid, "maps"), "re"),
		.exe = length > 0 ? strndup(exe, (size_t)length) : NULL,
		.map = { .tgid = tgid, .tid = tid },
	};
	return reader->file != NULL;
}

/* The kernel escapes a newline in a path, and nothing else. */
static void unescape(char *path)
{
	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
}

static bool parse_mapping(char *at, struct op_map_desc *map, bool *is_code)
{
	map->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	map->size = strtoull(at + 1, &at, 16) - map->start;
	if (strnlen(at, 6) < 6)
		return false;
	*is_code = at[3] == 'x';
	map->offset = strtoull(at + 5, &at, 16);
	map->major = (uint32_t)strtoul(at, &at, 16);
	map->minor = (uint32_t)strtoul(at + (*at == ':'), &at, 16);
	map->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	unescape(at);
	map->path = at;
	return strcmp(at, "[vsyscall]") != 0;
}

bool op_maps_next_any(struct op_maps_reader *reader)
{
	while (getline(&reader->line, &reader->cap, reader->file) > 0) {
		reader->n_lines++;
		if (parse_mapping(reader->line, &reader->map, &reader->is_code))
			return true;
	}
	return false;
}

bool op_maps_next(struct op_maps_reader *reader)
{
	while (op_maps_next_any(reader))
		if (reader->is_code)
			return true;
	return false;
}

void op_maps_close(struct op_maps_reader *reader)
{
	if (reader->file)
		fclose(reader->file);
	free(reader->line);
	free(reader->exe);
}

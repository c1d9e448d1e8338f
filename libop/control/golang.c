// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/golang.h"

#include <limits.h>

#include "libop/base/file.h"
#include "libop/image/elf.h"

static bool is_go_file(const char *path)
{
	op_auto_close int fd = op_open_regular(AT_FDCWD, path, 0, NULL);
	struct op_elf elf;

	if (fd < 0)
		return false;

	bool is_go = op_elf_init(&elf, fd) && !op_failed(op_elf_read_sections(&elf)) &&
		     op_elf_section(&elf, ".go.buildinfo");

	op_elf_deinit(&elf);
	return is_go;
}

bool op_is_go_command(const char *name)
{
	char path[PATH_MAX];

	if (strchr(name, '/'))
		return is_go_file(name);
	for (const char *dir = getenv("PATH"); dir && *dir;) {
		int length = (int)strcspn(dir, ":");

		snprintf(path, sizeof(path), "%.*s%s%s", length, dir, length ? "/" : "", name);
		if (!access(path, X_OK))
			return is_go_file(path);
		dir += length + (dir[length] == ':');
	}
	return false;
}

bool op_is_go_process(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	return is_go_file(path);
}

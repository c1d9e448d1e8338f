// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/golang.h"

#include "libop/base/file.h"
#include "libop/elf/elf.h"

bool op_is_go_file(const char *path)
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

bool op_is_go_process(uint32_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/exe", pid);
	return op_is_go_file(path);
}

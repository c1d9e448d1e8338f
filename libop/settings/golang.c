// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/golang.h"

#include "libop/base/file.h"
#include "libop/elf/elf.h"

bool op_is_go_file(const char *path)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	return op_elf_open(&elf, path) && op_elf_section(&elf, ".go.buildinfo");
}

bool op_is_go_process(uint32_t pid)
{
	return op_is_go_file(op_short_path("/proc/%u/exe", pid));
}

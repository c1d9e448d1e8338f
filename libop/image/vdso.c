// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/vdso.h"

#include <link.h>
#include <string.h>
#include <sys/auxv.h>

#include "libop/arch/vdso.h"
#include "libop/base/file.h"
#include "libop/base/pread.h"

static int own_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;
	return op_memory_file(header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)));
}

int op_vdso_of_kernel(unsigned int word_size)
{
	return word_size == sizeof(long) ? own_vdso() : op_arch_compat_vdso();
}

int op_vdso_of_thread(uint32_t tid, uint64_t start, uint64_t size)
{
	op_auto_free char *bytes = size <= OP_VDSO_MAX && size >= SELFMAG ? malloc(size) : NULL;
	char path[40];

	snprintf(path, sizeof(path), "/proc/%u/mem", tid);

	op_auto_close int memory = open(path, O_RDONLY | O_CLOEXEC);

	if (!bytes || !op_read_at(memory, start, bytes, size) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return -1;
	return op_memory_file(bytes, size);
}

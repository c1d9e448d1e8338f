// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Fetches the 32-bit vDSO without running a 32-bit program. For the sake of checkpoint and restore,
 * the kernel maps it into any process that has unmapped its own vDSO and asks with arch_prctl().
 */
#include "libop/arch/vdso.h"

#include <asm/prctl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "libop/arch/native.h"
#include "libop/base/pread.h"

#define MAPPINGS_MAX 4

/* Finds the mappings of this process's vDSO and of its data pages, and returns their number. */
static size_t find_own_vdso(struct op_span spans[MAPPINGS_MAX])
{
	op_auto_fclose FILE *maps = fopen("/proc/self/maps", "re");
	op_auto_free char *line = NULL;
	size_t cap = 0, n = 0;

	while (maps && n < MAPPINGS_MAX && getline(&line, &cap, maps) > 0) {
		char *dash;

		if (strchr(line, '/') || (!strstr(line, " [vdso]") && !strstr(line, " [vvar")))
			continue;
		spans[n].offset = strtoull(line, &dash, 16);
		spans[n].size = strtoull(dash + 1, NULL, 16) - spans[n].offset;
		n++;
	}
	return n;
}

/* Swaps the vDSO and writes the new one to @fd. It runs in a child that may only make syscalls. */
static bool swap_and_save(const struct op_span *old, size_t n_old, int fd)
{
	char *hole = mmap(NULL, OP_VDSO_MAX, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char magic[SELFMAG];

	munmap(hole, OP_VDSO_MAX);
	for (size_t i = 0; i < n_old; i++)
		munmap((void *)old[i].offset, old[i].size);

	long size = syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, hole);

	/* Data pages come first. Some fault when read, so let pwrite() find that out. */
	for (char *page = hole; size > 0 && page < hole + OP_VDSO_MAX; page += op_page_size())
		if (syscall(SYS_pwrite64, fd, page, size, 0) == size &&
		    op_read_at(fd, 0, magic, SELFMAG) && !memcmp(magic, ELFMAG, SELFMAG))
			return true;
	return false;
}

int op_arch_compat_vdso(void)
{
	op_auto_close int fd = op_memory_file(NULL, 0);
	struct op_span old[MAPPINGS_MAX];
	size_t n_old = find_own_vdso(old);
	int status;

	/* The child sends no SIGCHLD, so the program's other calls of wait() do not see it. */
	pid_t child = fd < 0 ? -1 : (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);

	if (!child)
		syscall(SYS_exit_group, !swap_and_save(old, n_old, fd));
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, (int)__WCLONE)) < 0 || status)
		return -1;
	return op_take_fd(fd);
}

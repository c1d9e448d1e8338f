// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/vdso.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#endif

#include "libop/base/file.h"
#include "libop/elf/elf.h"

enum {
	VDSO_MAX = 256 << 10,
	PAGE = 4096
};

static int own_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return -1;
	return op_memory_file(header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)));
}

#ifdef __x86_64__
enum {
	SPECIAL_MAX = 4
};

/* Where our own vDSO and its data pages are. */
static size_t special_mappings(struct op_span spans[SPECIAL_MAX])
{
	op_auto_fclose FILE *maps = fopen("/proc/self/maps", "re");
	op_auto_free char *line = NULL;
	size_t cap = 0, n = 0;

	while (maps && n < SPECIAL_MAX && getline(&line, &cap, maps) > 0) {
		char *dash;

		if (strchr(line, '/') || (!strstr(line, " [vdso]") && !strstr(line, " [vvar")))
			continue;
		spans[n].offset = strtoull(line, &dash, 16);
		spans[n].size = strtoull(dash + 1, NULL, 16) - spans[n].offset;
		n++;
	}
	return n;
}

/* In a child, which may make only system calls: swaps the vDSO and writes the new one to @fd. */
static bool swap_and_save(const struct op_span *old, size_t n_old, int fd)
{
	char *hole = mmap(NULL, VDSO_MAX, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char magic[SELFMAG];

	munmap(hole, VDSO_MAX);
	for (size_t i = 0; i < n_old; i++)
		munmap((void *)old[i].offset, old[i].size);

	long size = syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, hole);

	/* Data pages come first, and some cannot be read, which only a system call survives. */
	for (char *page = hole; size > 0 && page < hole + VDSO_MAX; page += PAGE)
		if (syscall(SYS_pwrite64, fd, page, size, 0) == size &&
		    op_read_at(fd, 0, magic, SELFMAG) && !memcmp(magic, ELFMAG, SELFMAG))
			return true;
	return false;
}

/* The kernel gives the 32-bit vDSO to any process that drops its own, as for a restore. */
static int narrow_vdso(void)
{
	op_auto_close int fd = op_memory_file(NULL, 0);
	struct op_span old[SPECIAL_MAX];
	size_t n_old = special_mappings(old);
	int status;

	/* With no signal at its exit, so that the program's own waiting does not see it. */
	pid_t child = fd < 0 ? -1 : (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);

	if (!child)
		syscall(SYS_exit_group, !swap_and_save(old, n_old, fd));
	if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, (int)__WCLONE)) < 0 || status)
		return -1;
	return op_take_fd(fd);
}
#else
static int narrow_vdso(void)
{
	return -1;
}
#endif

int op_vdso_of_kernel(unsigned int word_size)
{
	return word_size == sizeof(long) ? own_vdso() : narrow_vdso();
}

int op_vdso_of_thread(uint32_t tid, uint64_t start, uint64_t size)
{
	op_auto_free char *bytes = size <= VDSO_MAX && size >= SELFMAG ? malloc(size) : NULL;
	char path[40];

	snprintf(path, sizeof(path), "/proc/%u/mem", tid);

	op_auto_close int memory = open(path, O_RDONLY | O_CLOEXEC);

	if (!bytes || !op_read_at(memory, start, bytes, size) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return -1;
	return op_memory_file(bytes, size);
}

// SPDX-License-Identifier: GPL-2.0-or-later
/* launcher FILE MILLISECONDS OFFSET...: loads and runs the payload.c at each offset of the file. */
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../stacks/spin.h"

#define PAGE getpagesize()

static void *load(int fd, off_t base)
{
	char *at = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ElfW(Ehdr) header;
	ElfW(Phdr) p;

	if (pread(fd, &header, sizeof(header), base) != sizeof(header))
		abort();
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (pread(fd, &p, sizeof(p), base + header.e_phoff + i * sizeof(p)) != sizeof(p))
			abort();

		size_t skew = p.p_offset % PAGE;

		if (p.p_type == PT_LOAD && p.p_filesz &&
		    mmap(at + p.p_vaddr - skew, p.p_filesz + skew,
			 PROT_READ | (p.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED,
			 fd, base + p.p_offset - skew) == MAP_FAILED)
			abort();
	}
	return at + header.e_entry;
}

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);

	for (int i = 3; i < argc; i++) {
		void (*enter)(void) = load(fd, atol(argv[i]));

		FOR_MS(atol(argv[2]))
		enter();
	}
	return 0;
}

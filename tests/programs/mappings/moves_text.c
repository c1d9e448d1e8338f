// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HOW=WAY moves_text MILLISECONDS
 *
 * Replaces the page of moved() as loaders of huge pages do, prints a line, and calls it. WAY is:
 *   mprotect  anonymous memory, which is made executable when it is full
 *   mremap    anonymous memory, which is filled elsewhere
 *   slow      anonymous memory, which is executable long before it is filled
 *   file      a file that holds nothing but the copy, like one in hugetlbfs
 * With -DOTHER=other, the page gets the code of other() instead. With -DOTHER=faults it gets code
 * that spends its time in the kernel. As a library, it offers run().
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../stacks/spin.h"

#define PAGE 4096
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define ON_ITS_OWN_PAGE(name) __attribute__((noipa, aligned(PAGE), section("page_" #name)))

static ON_ITS_OWN_PAGE(moved) void moved(volatile char *fresh)
{
	for (int i = 0; i < 500000; i++)
		KEEP(0);
}

static __attribute__((used)) ON_ITS_OWN_PAGE(other) void other(void)
{
	for (int i = 0; i < 500002; i += 2)
		KEEP(0);
}

static __attribute__((used)) ON_ITS_OWN_PAGE(faults) void faults(volatile char *fresh)
{
	*fresh = 1;
}

/* Nothing else may share the page of the last of those. */
__asm__(".pushsection page_faults, \"ax\"; .subsection 1; .balign 4096; .popsection");

static void require(int holds)
{
	if (!holds)
		abort();
}

static void replace(void *text, const void *code, const char *how)
{
	char *copy = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);
	int early = strcmp(how, "slow") ? 0 : PROT_EXEC;

	memcpy(copy, code, PAGE);
	if (!strcmp(how, "mremap")) {
		require(!mprotect(copy, PAGE, PROT_READ | PROT_EXEC));
		require(mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text) == text);
	} else if (!strcmp(how, "file")) {
		FILE *file = fopen("copy-of-text", "w+");

		require(file && write(fileno(file), copy, PAGE) == PAGE);
		require(mmap(text, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
			     fileno(file), 0) == text);
	} else {
		require(mmap(text, PAGE, PROT_READ | PROT_WRITE | early, ANONYMOUS | MAP_FIXED, -1,
			     0) == text);
		if (early)
			usleep(300000);
		memcpy(text, copy, PAGE);
		require(early || !mprotect(text, PAGE, PROT_READ | PROT_EXEC));
	}
}

FUNCTION void run(long ms)
{
#ifdef OTHER
	replace(moved, OTHER, getenv("HOW"));
#else
	replace(moved, moved, getenv("HOW"));
#endif
	puts("moved");
	fflush(stdout);
	FOR_MS(ms)
	{
		char *fresh = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, ANONYMOUS, -1, 0);

		moved(fresh);
		munmap(fresh, PAGE);
	}
}

int main(int argc, char **argv)
{
	run(atol(argv[1]));
	return 0;
}

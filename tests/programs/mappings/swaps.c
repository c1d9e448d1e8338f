// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * swaps LIBRARY LIBRARY: after a line of input, floods the daemon with notes, and runs each named.c
 * in turn, at one address. It prints a line when the second is loaded, and runs that until killed.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#include "../stacks/spin.h"

static __attribute__((noipa)) void first(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);
	void (*run)(long) = dlsym(library, "run");

	run(200);
	dlclose(library);
}

static __attribute__((noipa)) void second(const char *path)
{
	void (*run)(long) = dlsym(dlopen(path, RTLD_NOW), "run");

	puts("swapped");
	fflush(stdout);
	run(100000);
	KEEP(0);
}

int main(int argc, char **argv)
{
	void *page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	getchar();
	for (int i = 0; i < 10000; i++)
		mprotect(page, 4096, i % 2 ? PROT_NONE : PROT_READ | PROT_EXEC);
	FOR_MS(100)
	spin();
	first(argv[1]);
	second(argv[2]);
	return 0;
}

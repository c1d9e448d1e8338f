// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generates a loop, names it "first" in a perf map, then reuses the address for "second". With an
 * argument, it appends to a map that is there.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

/* push %rbp; mov %rsp,%rbp; mov $500000,%eax; 1: dec %eax; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb8\x20\xa1\x07\x00\xff\xc8\x75\xfc\x5d\xc3";

int main(int argc, char **argv)
{
	void (*code)(void) = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, argc > 1 ? "a" : "w");

	memcpy(code, loop, sizeof(loop));
	for (int round = 0; round < 2; round++) {
		fprintf(map, "%lx %zx %s\n", (long)code, sizeof(loop), round ? "second" : "first");
		fflush(map);
		FOR_MS(round ? 900 : 600)
		code();
	}
	fprintf(map, "%lx %zx tor", (long)code, sizeof(loop));
	return fclose(map);
}

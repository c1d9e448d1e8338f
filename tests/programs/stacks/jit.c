// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Generates a loop, names it "first" in a perf map, then reuses the address for "second". With an
 * argument, it appends to a map that is there.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loop.h"
#include "spin.h"

int main(int argc, char **argv)
{
	void (*code)(void) = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, argc > 1 ? "a" : "w");

	generate_loop(code);
	for (int round = 0; round < 2; round++) {
		fprintf(map, "%lx %zx %s\n", (long)code, sizeof(loop), round ? "second" : "first");
		fflush(map);
		FOR_MS(round ? 900 : 600)
		code();
	}
	fprintf(map, "%lx %zx tor", (long)code, sizeof(loop));
	return fclose(map);
}

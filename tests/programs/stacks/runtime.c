// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A JIT compiler with one address, which holds "even" while run_even() calls it and "odd" while
 * run_odd() does. It prints the path of its file. The arguments are steps, taken in order:
 *
 *   map, dump   create a perf map, or a jitdump
 *   even, odd   list that function, and another after it
 *   run         call the function for 400 ms
 *   fork        go on in a child; the parent lists "parents" at the address, and waits
 *   stop        wait for SIGCONT
 *   nobody      become that user
 */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop.h"
#include "spin.h"

static void (*code)(void);
static FILE *file;
static int is_dump;

static void create(void)
{
	static const uint32_t header[10] = { 0x4a695444, 1, 40 };
	char path[32];

	snprintf(path, sizeof(path), is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	file = fopen(path, "w+");
	puts(path);
	fflush(stdout);
	if (!is_dump)
		return;
	fwrite(header, sizeof(header), 1, file);
	fflush(file);
	KEEP(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0));
}

static void list(uint64_t start, const char *name)
{
	struct timespec now;

	if (!is_dump) {
		fprintf(file, "%lx %zx %s\n", (long)start, sizeof(loop), name);
		return;
	}
	clock_gettime(CLOCK_MONOTONIC, &now);

	uint64_t record[7] = { (56 + strlen(name) + 1 + sizeof(loop)) << 32,
			       now.tv_sec * 1000000000ULL + now.tv_nsec,
			       0,
			       start,
			       start,
			       sizeof(loop) };

	fwrite(record, sizeof(record), 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(loop, sizeof(loop), 1, file);
}

static void generate(const char *name)
{
	static int others;

	list((uint64_t)code, name);
	list((uint64_t)code + 64 * ++others, "other");
	fflush(file);
}

FUNCTION void run_even(void)
{
	FOR_MS(400)
	code();
	KEEP(0);
}

FUNCTION void run_odd(void)
{
	FOR_MS(400)
	code();
	KEEP(1);
}

int main(int argc, char **argv)
{
	int odd = 0;

	code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	generate_loop(code);
	while (*++argv) {
		if (!strcmp(*argv, "map") || !strcmp(*argv, "dump")) {
			is_dump = **argv == 'd';
			create();
		} else if (!strcmp(*argv, "even") || !strcmp(*argv, "odd")) {
			odd = **argv == 'o';
			generate(*argv);
		} else if (!strcmp(*argv, "run")) {
			odd ? run_odd() : run_even();
		} else if (!strcmp(*argv, "stop")) {
			raise(SIGSTOP);
		} else if (!strcmp(*argv, "nobody")) {
			if (setuid(65534))
				return 1;
		} else if (!strcmp(*argv, "fork") && fork()) {
			usleep(100000);
			list((uint64_t)code, "parents");
			fflush(file);
			return wait(NULL) < 0;
		}
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * churn PAGES CHILDREN [keep]: maps that many pages of code, none next to another, and unmaps each
 * at once unless they are kept. Then it forks children, which map one page each and wait a second.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE ((long)getpagesize())
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static void *map_code(char *at)
{
	if (mmap(at, PAGE, PROT_READ | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0) != at)
		abort();
	return at;
}

int main(int argc, char **argv)
{
	long n = atol(argv[1]), size = 2 * PAGE * (n + 1);
	char *area = mmap(NULL, size, PROT_NONE, ANONYMOUS, -1, 0);

	munmap(area, size);
	for (long i = n; i; i--) {
		void *page = map_code(area + 2 * PAGE * i);

		if (argc < 4)
			munmap(page, PAGE);
		if (i % 100 == 0)
			usleep(1000);
	}
	for (int i = 0; i < atoi(argv[2]); i++) {
		if (fork())
			continue;
		map_code(area);
		sleep(1);
		return 0;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

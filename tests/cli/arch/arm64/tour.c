// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * tour [vdso]: spends time in its own code, a library, the kernel and generated code, and then in
 * the vDSO if asked. Its lines may not move: the binary in the archive beside it refers to them.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

#define PUT(file, type, ...) \
	fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

static volatile long total;

static uint64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ULL + t.tv_nsec;
}

__attribute__((noinline)) static void add_up(long n)
{
	while (n--)
		total += n; /* hot */
}

__attribute__((noinline)) static void call_out(long n)
{
	while (n--)
		total = atoi(""); /* NOLINT(cert-err34-c) */
}

__attribute__((noinline)) static void enter_kernel(long n)
{
	while (n--)
		getppid();
}

__attribute__((noinline)) static void read_clock(long n)
{
	while (n--)
		now();
}

/* 1: subs x0, x0, #1; b.ne 1b; ret */
static void *generate(void)
{
	static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
	uint32_t *code = mmap(NULL, 1, PROT_READ | PROT_WRITE | PROT_EXEC,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	for (int i = 0; i < 3; i++)
		code[i] = loop[i];
	__builtin___clear_cache((char *)code, (char *)(code + 3));
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	PUT(dump, uint32_t, 0x4a695444, 1, 40, 183, 0, getpid());
	PUT(dump, uint64_t, now(), 0);
	PUT(dump, uint32_t, 0, 56 + sizeof("count_down") + sizeof(loop));
	PUT(dump, uint64_t, now());
	PUT(dump, uint32_t, getpid(), getpid());
	PUT(dump, uint64_t, (uintptr_t)code, (uintptr_t)code, sizeof(loop), 0);
	fwrite("count_down", sizeof("count_down"), 1, dump);
	fwrite(loop, sizeof(loop), 1, dump);
	fflush(dump);
	mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0); /* NOLINT(bugprone-*) */
	return code;
}

int main(int argc, char **argv)
{
	void (*const parts[])(long) = { add_up, call_out, enter_kernel, generate(), read_clock };

	for (int i = 0; i < (argc > 1 ? 5 : 4); i++)
		for (clock_t end = times(NULL) + 40; times(NULL) < end;)
			parts[i](10000);
}

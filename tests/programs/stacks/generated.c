// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * generated CASE MILLISECONDS: calls spin() through code that it generates, which keeps no
 * frame pointer. Its caller has one, so to follow that would skip a frame.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spin.h"

typedef void stub_fn(void (*)(void));

#ifdef __aarch64__
/* str x30, [sp, -16]!; sub sp, sp, N; blr x0; add sp, sp, N; ldr x30, [sp], 16; ret */
#define PLAIN(n) \
	"\xfe\x0f\x1f\xf8\xff" n "\0\xd1\0\0\x3f\xd6\xff" n "\0\x91\xfe\x07\x41\xf8\xc0\x03\x5f\xd6"
#define SMALL "\x43"
#define LARGE "\xc3"
/* Only a table can tell where the return address is: add sp, sp, x1 after orr x1, xzr, 16. */
#define OPAQUE_RETURN "\xe1\x03\x7c\xb2\xff\x63\x21\x8b\xfe\x07\x41\xf8\xc0\x03\x5f\xd6"
#define OPAQUE "\xfe\x0f\x1f\xf8\xff\x43\0\xd1\0\0\x3f\xd6" OPAQUE_RETURN
/* The same with zeros on top of its frame. */
#define CLEAN "\xfe\x0f\x1f\xf8\xff\x7f\xbf\xa9\0\0\x3f\xd6" OPAQUE_RETURN
/* A CIE, then an FDE that has the return address 16 bytes up from the offset 8 on. */
#define EH_FRAME                                                     \
	"\x14\0\0\0\0\0\0\0\1zR\0\4\x78\x1e\1\x1b\x0c\x1f\0\0\0\0\0" \
	"\x14\0\0\0\x1c\0\0\0SSSSLLLL\0\x42\x0e\x20\x9e\2"
#define MACHINE 183
#else
#define SMALL "\x08"
#define LARGE "\x48"
/* sub $N, %rsp; call *%rdi; add $N, %rsp; ret */
#define PLAIN(n) "\x48\x83\xec" n "\xff\xd7\x48\x83\xc4" n "\xc3"
/* Only a table can tell the frame's size: push $24; pop %rax; sub %rax, %rsp; call *%rdi; and back. */
#define OPAQUE "\x6a\x18\x58\x48\x29\xc4\xff\xd7\x6a\x18\x58\x48\x01\xc4\xc3"
/* With a frame of zeros, and a second call, nothing near gives away that it has no frame pointer. */
#define CLEAN "\x6a\0\x6a\0\x6a\0\xff\xd7\xe8\x06\0\0\0\x6a\x18\x58\x48\x01\xc4\xc3"
/* A CIE, then an FDE whose CFA is 32 bytes up between the offsets 6 and 8. */
#define EH_FRAME                                                       \
	"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0" \
	"\x14\0\0\0\x1c\0\0\0SSSSLLLL\0\x46\x0e\x20\x42\x0e\x08"
#define MACHINE 62
#endif

static uint64_t now(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ULL + t.tv_nsec;
}

#define PUT(file, type, ...) \
	fwrite((type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }), 1, file)

static void write_jitdump(const void *code, uint32_t size)
{
	uint8_t eh_frame[48] = EH_FRAME;
	int32_t start = -(int32_t)((size + 7) / 8 * 8 + 32);
	char path[32], header[20] = "";

	memcpy(eh_frame + 32, &start, 4);
	memcpy(eh_frame + 36, &size, 4);
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	PUT(dump, uint32_t, 0x4a695444, 1, 40, MACHINE, 0, getpid());
	PUT(dump, uint64_t, now(), 0);
	PUT(dump, uint32_t, 4, 40 + sizeof(eh_frame) + sizeof(header));
	PUT(dump, uint64_t, now(), sizeof(eh_frame) + sizeof(header), sizeof(header), 0);
	fwrite(eh_frame, sizeof(eh_frame), 1, dump);
	fwrite(header, sizeof(header), 1, dump);
	PUT(dump, uint32_t, 0, 56 + sizeof("stub") + size);
	PUT(dump, uint64_t, now());
	PUT(dump, uint32_t, getpid(), getpid());
	PUT(dump, uint64_t, (uintptr_t)code, (uintptr_t)code, size, 0);
	fwrite("stub", sizeof("stub"), 1, dump);
	fwrite(code, size, 1, dump);
	fflush(dump);
	mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

FUNCTION void enter(stub_fn *stub, long milliseconds)
{
	KEEP(__builtin_frame_address(0));
	FOR_MS(milliseconds)
	stub(spin);
}

static void *map_code(const char *name)
{
	int fd = !strcmp(name, "memfd")	    ? memfd_create("code", 0) :
		 !strcmp(name, "temporary") ? open("code", O_RDWR | O_CREAT, 0700) :
					      -1;

	if (fd >= 0) {
		unlink("code");
		KEEP(ftruncate(fd, 4096));
	}
	return mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
}

int main(int argc, char **argv)
{
	void (*volatile enter_indirectly)(stub_fn *, long) = enter;
	void *code = map_code(argv[1]);
	long milliseconds = atol(argv[2]);

	if (!strcmp(argv[1], "opaque") || !strcmp(argv[1], "jitdump"))
		memcpy(code, OPAQUE, sizeof(OPAQUE));
	else if (!strcmp(argv[1], "clean"))
		memcpy(code, CLEAN, sizeof(CLEAN));
	else
		memcpy(code, PLAIN(SMALL), sizeof(PLAIN(SMALL)));
	__builtin___clear_cache(code, (char *)code + 64);
	if (!strcmp(argv[1], "jitdump"))
		write_jitdump(code, sizeof(OPAQUE) - 1);
	enter(code, milliseconds);
	if (!strcmp(argv[1], "clean"))
		enter_indirectly(code, milliseconds);
	if (!strcmp(argv[1], "replaced")) {
		memcpy(code, PLAIN(LARGE), sizeof(PLAIN(LARGE)));
		__builtin___clear_cache(code, (char *)code + 64);
		enter(code, 3 * milliseconds);
	}
	return 0;
}

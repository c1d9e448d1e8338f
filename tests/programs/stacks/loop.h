/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The code that the stand-ins for a JIT generate: it makes a frame, and counts down. */
#ifndef OP_TESTS_PROGRAMS_STACKS_LOOP_H
#define OP_TESTS_PROGRAMS_STACKS_LOOP_H

#include <string.h>

#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; mov w0, 0x80000; 1: subs w0, w0, 1; b.ne 1b; ldp; ret */
static const unsigned int loop[] = { 0xa9bf7bfd, 0x910003fd, 0x52a00100, 0x71000400,
				     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
/* push %rbp; mov %rsp,%rbp; mov $500000,%eax; 1: dec %eax; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb8\x20\xa1\x07\x00\xff\xc8\x75\xfc\x5d\xc3";
#endif

static inline void generate_loop(void *to)
{
	memcpy(to, loop, sizeof(loop));
	__builtin___clear_cache(to, (char *)to + sizeof(loop));
}

#endif

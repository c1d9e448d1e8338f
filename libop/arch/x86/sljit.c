// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/x86/sljit.h"

#include <string.h>

#include "libop/arch/x86/decode.h"

enum {
	ALIGNMENT = 8,
	HEADER_BYTES = 16, /* the size of the allocator's block, then that of the previous one */
	STRETCH = 256, /* it fits in a window, which only reads ahead */
	DISTANCE_MAX = 128 << 10,
	BLOCK_MAX = 16 << 20,
};

/* It pushes %rbx, %r15, %r14, %r13 and %rbp, moves %rdi to %rbx, and subtracts from %rsp. */
static const char prologue[] = "\x53\x41\x57\x41\x56\x41\x55\x55\x48\x89\xfb\x48";

/* Returns the size of the prologue at @at, or 0. */
static size_t prologue_size(const uint8_t *at)
{
	size_t n = op_x86_is_endbr(at) ? 4 : 0;

	if (memcmp(at + n, prologue, strlen(prologue)) != 0)
		return 0;
	n += strlen(prologue);
	if (!memcmp(at + n, "\x83\xec", 2))
		return n + 3;
	return memcmp(at + n, "\x81\xec", 2) != 0 ? 0 : n + 6;
}

bool op_x86_sljit_prologue(struct op_code_window *code, uint64_t offset, uint64_t *start,
			   uint64_t *end)
{
	if (code->word != 8 || offset < DISTANCE_MAX)
		return false;
	for (uint64_t from = offset & -(uint64_t)ALIGNMENT; offset - from < DISTANCE_MAX;
	     from -= ALIGNMENT) {
		op_code_window_at(code, from & -(uint64_t)STRETCH);

		const uint8_t *at = op_code_window_at(code, from);
		uint64_t block;

		if (!at)
			return false;
		*start = from;
		*end = from + prologue_size(at);
		if (*end == from)
			continue;
		memcpy(&block, at - HEADER_BYTES, sizeof(block));
		return block <= BLOCK_MAX && offset >= *end && offset - from + HEADER_BYTES < block;
	}
	return false;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the copy of a stack, by the addresses that its bytes had in the process. */
#ifndef OP_UNWIND_MEMORY_H
#define OP_UNWIND_MEMORY_H

#include <string.h>

#include "libop/unwind/unwind.h"
#include "module/uapi.h"

struct op_memory {
	struct op_stack_copy copy;
	uint64_t base; /* the stack pointer when the copy was made */
};

/* Reads 1 to 8 bytes at any alignment. Returns false if the copy does not have them all. */
bool op_memory_read_any(const struct op_memory *memory, uint64_t address, unsigned int size,
			uint64_t *out);

/* The same for the red zone, where a leaf function may keep what leads to its frame. */
bool op_memory_read_red_zone(const struct op_memory *memory, uint64_t address, unsigned int size,
			     uint64_t *out);

static inline bool op_memory_is_absent(const struct op_memory *memory, uint64_t address)
{
	uint64_t page = address / OP_STACK_PAGE - memory->base / OP_STACK_PAGE;

	return memory->copy.absent && memory->copy.absent[page / 64] >> page % 64 & 1;
}

/* The same for a @size that is a power of two, with a fast path for aligned values. */
static inline bool op_memory_read(const struct op_memory *memory, uint64_t address,
				  unsigned int size, uint64_t *out)
{
	const struct op_stack_copy *copy = &memory->copy;
	uint64_t at = address - memory->base, value = 0;

	if (__builtin_expect(at >= copy->size[0] || copy->size[0] - at < size ||
				     address & (size - 1) || op_memory_is_absent(memory, address),
			     0)) {
		uint64_t rare; /* a local of its own, so that *out can stay in a register */

		if (!op_memory_read_any(memory, address, size, &rare))
			return false;
		*out = rare;
		return true;
	}
	memcpy(&value, copy->data[0] + at, size);
	*out = value;
	return true;
}

#endif

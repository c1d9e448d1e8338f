/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a stack's copy by the addresses that the process used. */
#ifndef OP_UNWIND_MEMORY_H
#define OP_UNWIND_MEMORY_H

#include <string.h>

#include "libop/unwind/unwind.h"

struct op_memory {
	struct op_stack_copy copy;
	uint64_t base; /* the stack pointer when the copy was made */
};

/* A value of 1 to 8 bytes, wherever it lies; false if the copy does not have it. */
bool op_memory_read_any(const struct op_memory *memory, uint64_t address, unsigned int size,
			uint64_t *out);

static inline bool op_memory_is_absent(const struct op_memory *memory, uint64_t address)
{
	uint64_t page = (address >> 12) - (memory->base >> 12);

	return memory->copy.absent && memory->copy.absent[page / 64] >> page % 64 & 1;
}

static inline bool op_memory_read(const struct op_memory *memory, uint64_t address,
				  unsigned int size, uint64_t *out)
{
	const struct op_stack_copy *copy = &memory->copy;
	uint64_t at = address - memory->base, value = 0;

	if (__builtin_expect(at >= copy->size[0] || copy->size[0] - at < size ||
				     address & (size - 1) || op_memory_is_absent(memory, address),
			     0)) {
		uint64_t rare;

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

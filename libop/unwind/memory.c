// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/memory.h"

bool op_memory_read_any(const struct op_memory *memory, uint64_t address, unsigned int size,
			uint64_t *out)
{
	const struct op_stack_copy *copy = &memory->copy;
	uint64_t at = address - memory->base, total = (uint64_t)copy->size[0] + copy->size[1];
	uint8_t bytes[sizeof(*out)] = { 0 };

	if (address < memory->base || at >= total || total - at < size ||
	    address + size < address || op_memory_is_absent(memory, address) ||
	    op_memory_is_absent(memory, address + size - 1))
		return false;

	size_t first = at < copy->size[0] ? op_min(size, copy->size[0] - at) : 0;

	if (first)
		memcpy(bytes, copy->data[0] + at, first);
	if (first < size)
		memcpy(bytes + first, copy->data[1] + (at + first - copy->size[0]), size - first);
	memcpy(out, bytes, sizeof(*out));
	return true;
}

bool op_memory_read_red_zone(const struct op_memory *memory, uint64_t address, unsigned int size,
			     uint64_t *out)
{
	uint64_t below = memory->base - address;

	if (!memory->copy.red_zone || below > OP_RED_ZONE || below < size)
		return false;
	*out = 0;
	memcpy(out, memory->copy.red_zone + OP_RED_ZONE - below, size);
	return true;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A range of an ELF file that is read a piece at a time, so that its size costs no memory. It
 * outlives the struct op_elf that located it, and reads through a reader of its own.
 */
#ifndef OP_ELF_EXTENT_H
#define OP_ELF_EXTENT_H

#include "libop/elf/elf.h"

/* All zero is empty. */
struct op_extent {
	struct op_file_reader file;
	struct op_span span;
	uint64_t vaddr;
	uint8_t *inflated; /* all of a compressed section, to be freed by the owner; or NULL */
};

/* Reads up to @size bytes from position @at within the extent, and returns how many. */
static inline size_t op_extent_read(const struct op_extent *extent, uint64_t at, void *to,
				    size_t size)
{
	if (at >= extent->span.size)
		return 0;
	size = op_min(size, extent->span.size - at);
	if (!extent->inflated)
		return extent->file.read(extent->file.data, extent->span.offset + at, to, size);
	memcpy(to, extent->inflated + at, size);
	return size;
}

#endif

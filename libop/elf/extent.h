/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A stretch of a file that is read a piece at a time, so that its size costs no memory. */
#ifndef OP_ELF_EXTENT_H
#define OP_ELF_EXTENT_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* @read returns how many bytes it got: fewer at the end of the file, 0 on failure. */
struct op_file_reader {
	size_t (*read)(void *data, uint64_t offset, void *to, size_t size);
	void *data;
};

/* All zero is empty. */
struct op_extent {
	struct op_file_reader file;
	uint64_t offset, size;
	uint64_t vaddr;
	uint8_t *inflated; /* the whole of a compressed section, or NULL */
};

/* The section of that name, if the file has its contents. */
bool op_extent_section(struct op_extent *out, Elf *elf, struct op_file_reader file,
		       const char *name);
/* From @vaddr to the end of the load segment that holds it. */
bool op_extent_loaded(struct op_extent *out, Elf *elf, struct op_file_reader file, uint64_t vaddr);
/* The first segment of a type, PT_*. */
bool op_extent_segment(struct op_extent *out, Elf *elf, struct op_file_reader file, uint32_t type);
/* Up to @size bytes from @at within the extent; returns how many. */
size_t op_extent_read(const struct op_extent *extent, uint64_t at, void *to, size_t size);
void op_extent_deinit(struct op_extent *extent);

#endif

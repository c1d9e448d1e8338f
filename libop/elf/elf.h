/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The headers of an ELF file that anyone may have made. Contents are read with pread(), a window
 * at a time, so neither a huge file nor one cut short can do harm.
 */
#ifndef OP_ELF_ELF_H
#define OP_ELF_ELF_H

#include <gelf.h>

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/base/vec.h"
#include "libop/profile/ident.h"

enum {
	OP_ELF_SECTIONS_MAX = 16384,
	OP_ELF_SEGMENTS_MAX = 1024,
	OP_WINDOW_SIZE = 32 << 10,
};

/* Part of a file. */
struct op_span {
	uint64_t offset, size;
};

struct op_elf_section {
	const char *name;
	struct op_span span;
	uint64_t vaddr, flags, align, entry_size;
	uint32_t type, link;
};

struct op_elf {
	int fd; /* borrowed */
	uint64_t size;
	uint8_t word_size;
	bool big_endian;
	uint16_t machine, type;
	uint8_t id[OP_ID_MAX]; /* the build ID */
	uint8_t id_size;
	uint8_t n_loads;
	struct op_load loads[OP_LOADS_MAX];
	OP_VEC(GElf_Phdr) segments;
	OP_VEC(struct op_elf_section) sections;
	char *section_names;
};

/* A buffered view of a file. */
struct op_window {
	int fd;
	bool big_endian;
	uint64_t offset;
	size_t size;
	uint8_t bytes[OP_WINDOW_SIZE];
};

/* elf_begin() for reading, but NULL for what is no ELF file or has absurd tables. */
Elf *op_elf_begin(int fd);
/* Reads the header, segments and build ID; false for what is no ELF file. Deinit either way. */
bool op_elf_init(struct op_elf *elf, int fd);
/*
 * Reads the section table too. The code of a relocatable file is laid out as the kernel loads a
 * module, from address 0.
 */
op_must_check struct op_error *op_elf_read_sections(struct op_elf *elf);
void op_elf_deinit(struct op_elf *elf);

/* The first such section that has contents in this file, or NULL. */
const struct op_elf_section *op_elf_section(const struct op_elf *elf, const char *name);
const struct op_elf_section *op_elf_section_of_type(const struct op_elf *elf, uint32_t type);
const GElf_Phdr *op_elf_segment(const struct op_elf *elf, uint32_t type);
/* From @vaddr to the end of its segment; empty if that is not in the file. */
struct op_span op_elf_span_at(const struct op_elf *elf, uint64_t vaddr);
/* Whether the file has the build ID of @size bytes at @id. */
bool op_elf_has_id(const struct op_elf *elf, const uint8_t *id, size_t size);

static inline bool op_elf_is_code(const struct op_elf_section *section)
{
	return (~section->flags & (SHF_ALLOC | SHF_EXECINSTR)) == 0;
}

/* Finds the build ID among ELF notes; returns its size, or 0. */
uint8_t op_notes_build_id(struct op_reader notes, size_t align, uint8_t id[OP_ID_MAX]);
/* Turns a link-time address into an offset. */
bool op_loads_offset(const struct op_load *loads, size_t n, uint64_t vaddr, uint64_t *offset);

/* False unless all was read. */
bool op_read_at(int fd, uint64_t offset, void *to, size_t size);
/* Appends all of the bytes, or none. */
bool op_append_from(struct op_buffer *to, int fd, uint64_t offset, size_t size);
/* The hash that OP_ID_CONTENT names. */
bool op_hash_file(int fd, uint8_t id[OP_ID_MAX], uint8_t *id_size);
/* An anonymous file that holds a copy of @bytes, or -1. */
int op_memory_file(const void *bytes, size_t size);

void op_window_init(struct op_window *window, int fd, bool big_endian);
/* A cursor over @size bytes, fewer where the file or the window ends. Valid until the next. */
struct op_reader op_window_at(struct op_window *window, uint64_t offset, size_t size);

#endif

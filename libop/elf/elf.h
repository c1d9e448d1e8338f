/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ELF reader: the header, segments, sections and build ID of a file that any user may have
 * made, in either class and byte order. symtab.h and dynamic.h read the tables inside.
 *
 * Limits: a file with more segments or sections than allowed below is not taken for ELF. Only the
 * first OP_LOADS_MAX executable segments count as code. Contents are read on demand with pread(),
 * so a huge file costs no memory, and truncation only makes reads fail.
 */
#ifndef OP_ELF_ELF_H
#define OP_ELF_ELF_H

#include "libop/arch/elf.h"
#include "libop/base/pread.h"
#include "libop/base/vec.h"
#include "libop/profile/ident.h"

enum {
	OP_ELF_SECTIONS_MAX = 16384,
	OP_ELF_SEGMENTS_MAX = 1024,
	OP_ELF_SECTION_NAMES_MAX = 4 << 20, /* bytes of .shstrtab */
	OP_ELF_NOTES_MAX = 4096, /* bytes of a note section or segment that are searched */
};

struct op_elf_segment {
	struct op_load load; /* p_offset, p_vaddr and p_filesz */
	uint64_t memory_size, align;
	uint32_t type, flags;
};

struct op_elf_section {
	const char *name;
	struct op_span span;
	uint64_t vaddr; /* equals @sh_addr, except in a relocatable file */
	uint64_t sh_addr, flags, align;
	uint32_t type, link;
};

struct op_elf {
	int fd; /* borrowed, unless it came from op_elf_open() */
	uint64_t base; /* where it starts in a larger file; all offsets here include it */
	uint64_t size, entry;
	uint8_t word_size; /* 4 or 8; 0 if it is not an ELF file */
	bool big_endian;
	uint16_t machine, type;
	const struct op_elf_arch *arch; /* NULL if the machine is not supported */
	uint8_t id[OP_ID_MAX]; /* the build ID */
	uint8_t id_size;
	uint8_t n_loads;
	struct op_load loads[OP_LOADS_MAX]; /* the executable segments */
	OP_VEC(struct op_elf_segment) segments;

	struct op_span shdrs; /* the section header table */
	uint16_t shstrndx;
	OP_VEC(struct op_elf_section) sections;
	char *section_names;
};

/* As op_elf_init(), with another limit on the number of sections. */
bool op_elf_init_limited(struct op_elf *elf, int fd, size_t sections_max);

/*
 * Reads the header, the segments and the build ID. Returns false if @fd is not an ELF file.
 * Call op_elf_deinit() in either case.
 */
static inline bool op_elf_init(struct op_elf *elf, int fd)
{
	return op_elf_init_limited(elf, fd, OP_ELF_SECTIONS_MAX);
}

/* Likewise for an ELF file that starts at offset @base of a larger one. */
bool op_elf_init_at(struct op_elf *elf, int fd, uint64_t base);

/*
 * Reads the section table too; if that is damaged, the segments stay usable. The code of a
 * relocatable file gets addresses from 0 on, in the layout that the kernel gives a module.
 */
op_must_check struct op_error *op_elf_read_sections(struct op_elf *elf);
void op_elf_deinit(struct op_elf *elf);

/* Opens @path, which may be NULL, and takes both steps. Call op_elf_close() even on failure. */
bool op_elf_open(struct op_elf *elf, const char *path);
/* As op_elf_deinit(), and closes the descriptor. */
void op_elf_close(struct op_elf *elf);

/* Each returns the first match, or NULL. A section found by name has contents in this file. */
const struct op_elf_section *op_elf_section(const struct op_elf *elf, const char *name);
const struct op_elf_section *op_elf_section_of_type(const struct op_elf *elf, uint32_t type);
const struct op_elf_segment *op_elf_segment(const struct op_elf *elf, uint32_t type);

/* The bytes from @vaddr to the end of its segment. Empty if the file has none, as for .bss. */
struct op_span op_elf_span_at(const struct op_elf *elf, uint64_t vaddr);
/* Returns a NUL-terminated copy to free(); NULL if @span exceeds @limit or cannot be read. */
void *op_elf_load(const struct op_elf *elf, struct op_span span, uint64_t limit);
/* Whether the file has the build ID of @size bytes at @id. */
bool op_elf_has_id(const struct op_elf *elf, const uint8_t *id, size_t size);
/* Gives @ident the build ID of the file, if that has one. */
void op_elf_copy_id(const struct op_elf *elf, struct op_ident *ident);

static inline bool op_elf_is_code(const struct op_elf_section *section)
{
	return (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR);
}

static inline bool op_elf_is_code_segment(const struct op_elf_segment *segment)
{
	return segment->type == PT_LOAD && (segment->flags & PF_X);
}

static inline struct op_span op_elf_segment_span(const struct op_elf_segment *segment)
{
	return (struct op_span){ .offset = segment->load.offset, .size = segment->load.size };
}

/* Reads an address, an offset or a size, whose width depends on the file's class. */
static inline uint64_t op_elf_word(const struct op_elf *elf, struct op_reader *r)
{
	return elf->word_size == 4 ? op_read_u32(r) : op_read_u64(r);
}

/* Finds the build ID among ELF notes. Returns its size, or 0. */
uint8_t op_notes_build_id(struct op_reader notes, size_t align, uint8_t id[OP_ID_MAX]);
/* Computes the OP_ID_CONTENT hash, which identifies a file that has no build ID. */
bool op_hash_span(int fd, struct op_span span, uint8_t id[OP_ID_MAX], uint8_t *id_size);

static inline bool op_hash_file(int fd, uint8_t id[OP_ID_MAX], uint8_t *id_size)
{
	return op_hash_span(fd, (struct op_span){ .size = UINT64_MAX }, id, id_size);
}

#endif

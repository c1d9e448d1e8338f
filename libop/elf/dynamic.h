/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the dynamic linker reads from an ELF file: the dynamic section and the relocations.
 *
 * Limits: nothing is allocated. Entries beyond the counts below are ignored, which bounds the
 * time that a sparse file can take.
 */
#ifndef OP_ELF_DYNAMIC_H
#define OP_ELF_DYNAMIC_H

#include "libop/elf/elf.h"

enum {
	OP_DYNAMIC_ENTRIES_MAX = 65536,
	OP_DYNAMIC_RELOCATIONS_MAX = 8 << 20,
	OP_IMPLICIT_ADDENDS_MAX = 4096, /* each costs a search and a read; later ones are 0 */
};

/* An iterator over the dynamic section, which it finds by PT_DYNAMIC as the linker does. */
struct op_dynamic {
	const struct op_elf *elf;
	struct op_span entries;
	uint64_t next;
	uint64_t tag, value; /* of the current entry */
	struct op_window window;
};

void op_dynamic_init(struct op_dynamic *it, const struct op_elf *elf);
/* Moves to the next entry. Returns false at DT_NULL or at the end of the segment. */
bool op_dynamic_next(struct op_dynamic *it);
/* The table that DT_STRTAB and DT_STRSZ describe, or an empty span. */
struct op_span op_dynamic_strings(const struct op_elf *elf);
/* The table at DT_SYMTAB, or an empty span. */
struct op_span op_dynamic_symbols(const struct op_elf *elf);

/* An iterator over relocations, with or without explicit addends. */
struct op_relocations {
	const struct op_elf *elf;
	bool all_dynamic;
	uint64_t next, total, implicit_addends;
	uint64_t skipped_at, n_skipped; /* so many are left out of the section at that address */
	/* The current relocation is entry @index of @section. */
	const struct op_elf_section *section;
	uint64_t index, place;
	uint32_t type, symbol;
	uint64_t addend; /* with SHT_REL, it is 0 for all types but IRELATIVE */
	struct op_window window;
};

/* Starts on @section, or on all that the dynamic linker applies if that is NULL. */
void op_relocations_init(struct op_relocations *it, const struct op_elf *elf,
			 const struct op_elf_section *section);
/* Leaves out the relative ones that the linker has put first and counted, which are most of all. */
void op_relocations_skip_relative(struct op_relocations *it);
/* Moves to the next relocation. A file of an unsupported machine has none. */
bool op_relocations_next(struct op_relocations *it);

#endif

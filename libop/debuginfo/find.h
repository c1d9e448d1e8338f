/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The search, at report time, for the files that belong to an image. */
#ifndef OP_DEBUGINFO_FIND_H
#define OP_DEBUGINFO_FIND_H

#include "libop/debuginfo/binary.h"
#include "libop/elf/elf.h"

/* An open ELF file with its sections read; none if @path is NULL. */
struct op_elf_file {
	char *path;
	struct op_elf elf;
	uint64_t mtime;
};

void op_elf_file_deinit(struct op_elf_file *found);

/* On this machine only. */
enum op_binary_state op_find_binary(const struct op_search *search, const struct op_ident *ident,
				    struct op_elf_file *out);
/* From debuginfod. */
bool op_fetch_binary(const struct op_search *search, const struct op_ident *ident,
		     struct op_elf_file *out);
/* @binary may be none. */
bool op_find_debug(const struct op_search *search, const struct op_ident *ident,
		   const struct op_elf_file *binary, struct op_elf_file *out);
/* The DWARF that @user shares with other files. Warns if there should be some, but it is missing. */
bool op_find_shared_debug(const struct op_search *search, const struct op_elf_file *user,
			  struct op_elf_file *out);

static inline bool op_has_dwarf(const struct op_elf *elf)
{
	return op_elf_section(elf, ".debug_info") || op_elf_section(elf, ".zdebug_info");
}

#endif

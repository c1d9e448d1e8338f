/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds an image's binary and debug files at report time. */
#ifndef OP_DEBUGINFO_FIND_H
#define OP_DEBUGINFO_FIND_H

#include "libop/debuginfo/binary.h"
#include "libop/elf/elf.h"

/* An open ELF file with its section headers read. @path is NULL if there is no file. */
struct op_elf_file {
	char *path;
	struct op_elf elf;
	uint64_t mtime;
};

void op_elf_file_deinit(struct op_elf_file *file);

/* Searches this machine only. Without a result, the state says why. */
enum op_binary_state op_find_binary(const struct op_search *search, const struct op_ident *ident,
				    struct op_elf_file *out);
/* Downloads the binary from debuginfod. */
bool op_fetch_binary(const struct op_search *search, const struct op_ident *ident,
		     struct op_elf_file *out);
/* Finds the separate debug file, here or by debuginfod. @binary's path may be NULL. */
bool op_find_debug(const struct op_search *search, const struct op_ident *ident,
		   const struct op_elf_file *binary, struct op_elf_file *out);
/* Finds the supplementary (dwz) file that @user links to. Warns if that file is missing. */
bool op_find_shared_debug(const struct op_search *search, const struct op_elf_file *user,
			  struct op_elf_file *out);

static inline bool op_has_dwarf(const struct op_elf *elf)
{
	return op_elf_section(elf, ".debug_info") || op_elf_section(elf, ".zdebug_info");
}

#endif

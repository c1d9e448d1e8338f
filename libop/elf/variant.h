/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A build ID does not cover .symtab, so programs that differ only in the names of their functions
 * share one. The variant of a file tells them apart. It is a text that holds the size of .symtab,
 * and a hash of at most OP_VARIANT_BYTES at each end of its strings.
 */
#ifndef OP_ELF_VARIANT_H
#define OP_ELF_VARIANT_H

#include "libop/elf/elf.h"

#define OP_VARIANT_BYTES (256 << 10)

struct op_variant {
	struct op_span strings; /* empty if the file has no .symtab */
	char text[2 * sizeof("0123456789abcdef")];
};

/* Hashes at most @most bytes at each end of @span. Returns 0 if they cannot be read. */
uint64_t op_hash_ends(int fd, struct op_span span, uint64_t most);
/* @elf must have its sections read. */
struct op_variant op_variant_of(const struct op_elf *elf);
/*
 * Whether @elf has as many symbols as the file of variant @text, which may be NULL, but other names
 * for them. A copy that was stripped more or less has another number of symbols.
 */
bool op_is_renamed(const struct op_elf *elf, const char *text);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ELF files that lie inside larger ones, such as a library in an uncompressed archive or a payload
 * behind its launcher. The path of one is that of the outer file, OP_EMBEDDED_MARK, and its offset
 * in hexadecimal.
 *
 * Limits: it starts at a multiple of 4096, as it must to be mapped, and at most
 * OP_EMBEDDED_REACH bytes before its code. One larger than OP_EMBEDDED_MAX is not copied out.
 */
#ifndef OP_ELF_EMBEDDED_H
#define OP_ELF_EMBEDDED_H

#include <sys/stat.h>

#include "libop/elf/elf.h"

#define OP_EMBEDDED_MARK "#0x"

enum {
	OP_EMBEDDED_REACH = 128 << 20,
	OP_EMBEDDED_MAX = 1 << 30,
};

/* Whether some byte of @span is in one of the loads. */
bool op_loads_overlap(const struct op_load *loads, size_t n, struct op_span span);
/* The offset of the ELF file in @fd that has code within @code, which starts a page; or 0. */
uint64_t op_embedded_find(int fd, struct op_span code);
/* The bytes from @elf->base to the end of its last part. Reads the section table. */
uint64_t op_embedded_size(struct op_elf *elf);
/* As op_open_regular(), but for the path of an embedded file it returns a copy in memory. */
int op_open_binary(const char *path, struct stat *st);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compressed files and sections. */
#ifndef OP_ELF_DECOMPRESS_H
#define OP_ELF_DECOMPRESS_H

#include "libop/elf/elf.h"

/* Whether the file starts as xz, gzip or zstd data does. */
bool op_is_packed(int fd);
/* Unpacks such data into an anonymous file of at most @limit bytes. */
op_must_check struct op_error *op_unpack(int fd, struct op_span span, uint64_t limit, int *out);

/**
 * op_elf_inflate() - make a section readable through libelf, however it is compressed
 * @memory: receives what to free() after elf_end(), which may be NULL
 *
 * Return: false if it is damaged, or would take more than @limit bytes.
 */
bool op_elf_inflate(Elf *elf, Elf_Scn *section, uint64_t limit, void **memory);

#endif

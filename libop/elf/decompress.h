/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decompression of whole files, of MiniDebugInfo and of ELF sections.
 *
 * Limits: the caller bounds the size of the output. The xz and zstd decoders use at most 128 MB.
 */
#ifndef OP_ELF_DECOMPRESS_H
#define OP_ELF_DECOMPRESS_H

#include "libop/elf/elf.h"

/* Whether the file starts as xz, gzip or zstd data does. */
bool op_is_compressed(int fd);
/* Decompresses such data into an anonymous file of at most @limit bytes. */
op_must_check struct op_error *op_decompress(int fd, struct op_span span, uint64_t limit, int *out);

/* Whether @section has SHF_COMPRESSED, or is in GNU's older format, which its name shows. */
bool op_elf_is_compressed(const struct op_elf_section *section);

/**
 * op_elf_inflate() - decompress a section that is compressed with zlib or zstd
 * @size: receives the size of the result
 *
 * Return: the contents, to free(). NULL if they are damaged, or take more than @limit bytes in
 * either form.
 */
void *op_elf_inflate(const struct op_elf *elf, const struct op_elf_section *section, uint64_t limit,
		     uint64_t *size);

#endif

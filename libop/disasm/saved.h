/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Kernel code that oparchive saves, so that it can be disassembled after a reboot. Each image has
 * one file, next to the archive's sessions. doc/annotate.md specifies the format.
 *
 * Limits: the file is read as blocks of the store, with their limit on size. A piece or a label
 * that runs past its block is an error.
 */
#ifndef OP_DISASM_SAVED_H
#define OP_DISASM_SAVED_H

#include "libop/base/reader.h"
#include "libop/disasm/labels.h"

#define OP_SAVED_DIR "code"

/* All zero is empty. */
struct op_saved {
	uint64_t base; /* the address of offset 0 */
	uint16_t machine;
	uint8_t word_size;
	OP_VEC(struct op_saved_code) pieces;
	struct op_labels labels;
};

/* The file for @ident in a session directory, to free(); NULL if there is no memory. */
char *op_saved_path(const char *session_dir, const struct op_ident *ident);
/* Adds the file's contents to @saved. A missing file is not an error. */
op_must_check struct op_error *op_saved_load(struct op_saved *saved, const char *path);
/* Adds the contents of one block to @saved. */
op_must_check struct op_error *op_saved_parse(struct op_saved *saved, struct op_reader *payload);
/* Adds code, unless it is there already. */
op_must_check struct op_error *op_saved_add(struct op_saved *saved, const struct op_bytes *bytes);
/* Appends the bytes of the file to @out. */
op_must_check struct op_error *op_saved_encode(struct op_saved *saved, struct op_buffer *out);
void op_saved_deinit(struct op_saved *saved);

/* The bytes at @offset, if one of @pieces holds all @size of them; else NULL. */
const uint8_t *op_pieces_find(const struct op_saved_code *pieces, size_t n, uint64_t offset,
			      uint64_t size);

#endif

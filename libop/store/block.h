/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The framing of every stored file: a header, then checksummed and compressed blocks. */
#ifndef OP_STORE_BLOCK_H
#define OP_STORE_BLOCK_H

#include <zstd.h>

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/store/format.h"

#define OP_BLOCK_COLUMNS 9

/* Encodes blocks. A zeroed writer is ready for use. */
struct op_block_writer {
	struct op_buffer head; /* the start of the payload */
	/* These follow the head, each after its length. */
	struct op_buffer column[OP_BLOCK_COLUMNS];
	struct op_buffer out; /* finished blocks */
	uint64_t at; /* the file offset at which @out will be written */
	ZSTD_CCtx *zstd;
};

/* Empties @out, for a file that is @length bytes long so far. */
void op_block_begin_file(struct op_block_writer *w, uint64_t length);
/* Moves the head and the first @n_columns columns into @out, as one block. */
op_must_check struct op_error *op_block_finish(struct op_block_writer *w, enum op_block_kind kind,
					       unsigned int n_columns);
void op_block_writer_deinit(struct op_block_writer *w);

/* Iterates over the valid blocks of a file. A zeroed reader is ready, and can be reused. */
struct op_block_reader {
	struct op_buffer file;
	size_t off; /* just past the current block */
	bool damaged; /* something was skipped */
	bool torn; /* the file ends inside a block */
	unsigned int kind;
	struct op_reader stored;
	bool compressed;
	struct op_buffer decompressed;
	ZSTD_DCtx *zstd;
};

/* Reads the whole file. Fails with ENOTSUP, naming the version, if its major version is newer. */
op_must_check struct op_error *op_block_open(struct op_block_reader *r, int dir, const char *name);
bool op_block_next(struct op_block_reader *r);
/*
 * Returns the current block's payload, which is valid until the next call. The cursor has failed if
 * the payload cannot be decompressed.
 */
struct op_reader op_block_payload(struct op_block_reader *r);
void op_block_reader_deinit(struct op_block_reader *r);

/* Reads a varint, and returns a cursor over that many bytes. RowBinary's String is the same. */
static inline struct op_reader op_read_column(struct op_reader *payload)
{
	return op_read_part(payload, op_read_varint(payload));
}

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/block.h"

#include <string.h>
#include <xxhash.h>

#include "libop/base/file.h"

#define MAGIC "OPRF"

enum {
	HEADER_SIZE = 14, /* of a block: kind, codec, size, and checksums of payload and header */
	HEADER_CHECKSUM_AT = 10
};
enum {
	CODEC_PLAIN = 0,
	CODEC_ZSTD = 1
};
enum {
	COMPRESSION_LEVEL = 5,
	/* These two bound the compressor's memory, which the daemon keeps. */
	WINDOW_LOG = 19,
	HASH_LOG = 16,
	COMPRESS_MIN = 96, /* a smaller payload is stored as it is */
	FLUSH_MIN = 160 /* a smaller column is not worth entropy tables of its own */
};

void op_block_begin_file(struct op_block_writer *w, uint64_t length)
{
	op_buffer_cut(&w->out, 0);
	w->at = length;
}

static void put_file_header(struct op_buffer *out)
{
	uint16_t version = OP_STORE_MAJOR | OP_STORE_MINOR << 8;

	op_put_text(out, MAGIC);
	op_put_uint(out, version, 2);
	op_put_uint(out, (uint16_t)~version, 2);
}

/*
 * Compresses @raw into @to. It flushes at each of @cuts, so that each column gets its own entropy
 * tables. Returns the compressed size, or 0 if that would not be smaller.
 */
static size_t compress_payload(struct op_block_writer *w, const struct op_buffer *raw,
			       const size_t *cuts, unsigned int n_cuts, void *to)
{
	ZSTD_outBuffer out = { .dst = to, .size = raw->size - 1 };
	ZSTD_inBuffer in = { .src = raw->data };

	if (raw->size < COMPRESS_MIN)
		return 0;
	w->zstd = w->zstd ?: ZSTD_createCCtx();
	if (!w->zstd)
		return 0;
	ZSTD_CCtx_reset(w->zstd, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	ZSTD_CCtx_setParameter(w->zstd, ZSTD_c_hashLog, HASH_LOG);
	ZSTD_CCtx_setPledgedSrcSize(w->zstd, raw->size);
	for (unsigned int i = 0; i < n_cuts; i++) {
		if (cuts[i] - in.pos < FLUSH_MIN || raw->size - cuts[i] < FLUSH_MIN)
			continue;
		in.size = cuts[i];
		if (ZSTD_compressStream2(w->zstd, &out, &in, ZSTD_e_flush))
			return 0;
	}
	in.size = raw->size;
	return ZSTD_compressStream2(w->zstd, &out, &in, ZSTD_e_end) ? 0 : out.pos;
}

static void set_le32(uint8_t *to, uint64_t value)
{
	for (int i = 0; i < 4; i++)
		to[i] = (uint8_t)(value >> 8 * i);
}

/* The seed is the block's position, so that a block is valid only where it was written. */
static uint32_t header_checksum(const void *head, uint64_t position)
{
	return (uint32_t)XXH3_64bits_withSeed(head, HEADER_CHECKSUM_AT, position);
}

static op_must_check struct op_error *put_block(struct op_block_writer *w, enum op_block_kind kind,
						const size_t *cuts, unsigned int n_cuts)
{
	const struct op_buffer *raw = &w->head;

	OP_TRY(op_buffer_error(raw));
	if (raw->size > OP_BLOCK_MAX)
		return op_error_new(EFBIG, NULL, "a block of %zu bytes is over the limit",
				    raw->size);
	if (!w->at && !w->out.size)
		put_file_header(&w->out);

	size_t start = w->out.size;
	uint8_t *head = op_buffer_extend(&w->out, HEADER_SIZE + raw->size);

	OP_TRY_ALLOC(head);

	size_t size = compress_payload(w, raw, cuts, n_cuts, head + HEADER_SIZE);

	head[0] = (uint8_t)kind;
	head[1] = size ? CODEC_ZSTD : CODEC_PLAIN;
	if (!size) {
		size = raw->size;
		memcpy(head + HEADER_SIZE, op_buffer_text(raw), size);
	}
	set_le32(head + 2, size);
	set_le32(head + 6, XXH3_64bits(head + HEADER_SIZE, size));
	set_le32(head + HEADER_CHECKSUM_AT, header_checksum(head, w->at + start));
	op_buffer_cut(&w->out, start + HEADER_SIZE + size);
	return NULL;
}

struct op_error *op_block_finish(struct op_block_writer *w, enum op_block_kind kind,
				 unsigned int n_columns)
{
	size_t cuts[OP_BLOCK_COLUMNS];

	for (unsigned int i = 0; i < n_columns; i++) {
		cuts[i] = w->head.size;
		op_put_varint(&w->head, w->column[i].size);
		op_put_bytes(&w->head, w->column[i].data, w->column[i].size);
		w->head.failed |= w->column[i].failed;
	}

	struct op_error *err = put_block(w, kind, cuts, n_columns);

	op_buffer_cut(&w->head, 0);
	for (unsigned int i = 0; i < OP_BLOCK_COLUMNS; i++)
		op_buffer_cut(&w->column[i], 0);
	return err;
}

void op_block_writer_deinit(struct op_block_writer *w)
{
	op_buffer_deinit(&w->head);
	for (unsigned int i = 0; i < OP_BLOCK_COLUMNS; i++)
		op_buffer_deinit(&w->column[i]);
	op_buffer_deinit(&w->out);
	ZSTD_freeCCtx(w->zstd);
	w->zstd = NULL;
}

struct op_error *op_block_open(struct op_block_reader *r, int dir, const char *name)
{
	struct op_error *err = op_read_file(dir, name, OP_STORE_FILE_MAX, &r->file);

	if (err)
		op_buffer_cut(&r->file, 0);

	struct op_reader head = op_reader_of(r->file.data, r->file.size);
	const char *magic = op_read_bytes(&head, 4);
	uint16_t version = op_read_u16(&head), check = op_read_u16(&head);

	r->off = head.off;
	r->torn = false;
	/* A damaged file header loses no data, because each block has its own checksums. */
	r->damaged = head.failed || memcmp(magic, MAGIC, 4) != 0 || (version ^ check) != UINT16_MAX;
	if (!r->damaged && (version & 0xff) > OP_STORE_MAJOR)
		return op_error_new(ENOTSUP, "upgrade oprof",
				    "it is in format %d.%d, and this release reads up to format %d",
				    version & 0xff, version >> 8, OP_STORE_MAJOR);
	return err;
}

bool op_block_next(struct op_block_reader *r)
{
	while (r->off < r->file.size) {
		const char *start = r->file.data + r->off;
		struct op_reader at = op_reader_of(start, r->file.size - r->off);
		uint8_t kind = op_read_u8(&at), codec = op_read_u8(&at);
		uint32_t size = op_read_u32(&at), sum = op_read_u32(&at), check = op_read_u32(&at);

		/* After a bad header, search byte by byte for the next valid one. */
		if (!at.failed &&
		    (!kind || size > OP_BLOCK_MAX || check != header_checksum(start, r->off))) {
			r->damaged = true;
			r->off++;
			continue;
		}
		r->stored = op_read_part(&at, size);
		r->off += at.off;
		if (at.failed) {
			r->torn = true;
		} else if (sum != (uint32_t)XXH3_64bits(r->stored.data, size) ||
			   codec > CODEC_ZSTD) {
			r->damaged = true;
		} else {
			r->kind = kind;
			r->compressed = codec == CODEC_ZSTD;
			return true;
		}
	}
	return false;
}

struct op_reader op_block_payload(struct op_block_reader *r)
{
	if (!r->compressed)
		return r->stored;

	unsigned long long size = ZSTD_getFrameContentSize(r->stored.data, r->stored.size);

	op_buffer_cut(&r->decompressed, 0);
	if (!r->zstd)
		r->zstd = ZSTD_createDCtx();

	void *to =
		r->zstd && size <= OP_BLOCK_MAX ? op_buffer_extend(&r->decompressed, size) : NULL;

	if (!to || ZSTD_decompressDCtx(r->zstd, to, size, r->stored.data, r->stored.size) != size)
		return (struct op_reader){ .failed = true };
	return op_reader_of(to, size);
}

void op_block_reader_deinit(struct op_block_reader *r)
{
	op_buffer_deinit(&r->file);
	op_buffer_deinit(&r->decompressed);
	ZSTD_freeDCtx(r->zstd);
	r->zstd = NULL;
}

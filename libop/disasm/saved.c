// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/saved.h"

#include <fcntl.h>
#include <inttypes.h>
#include <xxhash.h>

#include "libop/base/text.h"
#include "libop/store/block.h"

enum {
	COLUMN_PIECES,
	COLUMN_LABELS,
	COLUMNS,
};

#define BLOCK_BYTES (1 << 20) /* the size at which a block is finished */

char *op_saved_path(const char *session_dir, const struct op_ident *ident)
{
	const char *instance = ident->instance ?: "";
	uint64_t hash = XXH3_64bits_withSeed(ident->id, ident->id_size, ident->kind);

	hash = XXH3_64bits_withSeed(ident->path, strlen(ident->path), hash);
	hash = XXH3_64bits_withSeed(instance, strlen(instance), hash);
	return op_format("%s/" OP_SAVED_DIR "/%016" PRIx64, session_dir, hash);
}

const uint8_t *op_pieces_find(const struct op_saved_code *pieces, size_t n, uint64_t offset,
			      uint64_t size)
{
	for (size_t i = 0; i < n; i++) {
		uint64_t within = offset - pieces[i].start;

		if (within < pieces[i].size && size <= pieces[i].size - within)
			return pieces[i].bytes + within;
	}
	return NULL;
}

static op_must_check struct op_error *add_piece(struct op_saved *saved, uint64_t start,
						const void *bytes, size_t size)
{
	uint8_t *copy = op_vec_reserve(&saved->pieces, 1) ? malloc(size) : NULL;

	OP_TRY_ALLOC(copy);
	memcpy(copy, bytes, size);
	saved->pieces.v[saved->pieces.n++] =
		(struct op_saved_code){ .start = start, .size = size, .bytes = copy };
	return NULL;
}

struct op_error *op_saved_add(struct op_saved *saved, const struct op_bytes *bytes)
{
	size_t size = bytes->buffer.size;

	saved->base = bytes->address - bytes->offset;
	saved->machine = bytes->machine;
	saved->word_size = bytes->word_size;
	if (!size || op_pieces_find(saved->pieces.v, saved->pieces.n, bytes->offset, size))
		return NULL;
	return add_piece(saved, bytes->offset, bytes->buffer.data, size);
}

struct op_error *op_saved_parse(struct op_saved *saved, struct op_reader *payload)
{
	saved->base = op_read_u64(payload);
	saved->machine = op_read_u16(payload);
	saved->word_size = op_read_u8(payload);

	struct op_reader pieces = op_read_column(payload);
	struct op_reader labels = op_read_column(payload);

	while (op_reader_left(&pieces)) {
		uint64_t start = op_read_varint(&pieces), size = op_read_varint(&pieces);
		const void *bytes = op_read_bytes(&pieces, size);

		if (bytes && size)
			OP_TRY(add_piece(saved, start, bytes, size));
	}
	while (op_reader_left(&labels)) {
		struct op_label label = { .address = op_read_u64(&labels) };

		label.size = op_read_varint(&labels);
		label.name = op_read_string(&labels);
		OP_TRY(op_labels_add(&saved->labels, label));
	}
	if (payload->failed || pieces.failed || labels.failed)
		return op_error_corrupt("a block is cut short");
	return NULL;
}

static op_must_check struct op_error *read_blocks(struct op_saved *saved, const char *path)
{
	op_cleanup(op_block_reader_deinit) struct op_block_reader reader = { 0 };

	OP_TRY(op_block_open(&reader, AT_FDCWD, path));
	while (op_block_next(&reader)) {
		struct op_reader payload = op_block_payload(&reader);

		if (reader.kind == OP_BLOCK_KERNEL_CODE)
			OP_TRY(op_saved_parse(saved, &payload));
	}
	return reader.damaged || reader.torn ? op_error_corrupt("it is damaged") : NULL;
}

struct op_error *op_saved_load(struct op_saved *saved, const char *path)
{
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return NULL;

	struct op_error *err =
		op_error_wrap(read_blocks(saved, path), "cannot read the saved code in %s", path);

	return err && !err->cure ? op_error_with_cure(err, "make the archive again") : err;
}

static op_must_check struct op_error *end_block(const struct op_saved *saved,
						struct op_block_writer *w, size_t at_least)
{
	if (w->column[COLUMN_PIECES].size + w->column[COLUMN_LABELS].size < at_least)
		return NULL;
	op_put_uint(&w->head, saved->base, 8);
	op_put_uint(&w->head, saved->machine, 2);
	op_put_uint(&w->head, saved->word_size, 1);
	return op_block_finish(w, OP_BLOCK_KERNEL_CODE, COLUMNS);
}

struct op_error *op_saved_encode(struct op_saved *saved, struct op_buffer *out)
{
	op_cleanup(op_block_writer_deinit) struct op_block_writer w = { 0 };

	op_block_begin_file(&w, 0);
	op_vec_each(piece, &saved->pieces) {
		op_put_varint(&w.column[COLUMN_PIECES], piece->start);
		op_put_varint(&w.column[COLUMN_PIECES], piece->size);
		op_put_bytes(&w.column[COLUMN_PIECES], piece->bytes, piece->size);
		OP_TRY(end_block(saved, &w, BLOCK_BYTES));
	}
	op_labels_sort(&saved->labels);
	op_vec_each(label, &saved->labels.all) {
		op_put_uint(&w.column[COLUMN_LABELS], label->address, 8);
		op_put_varint(&w.column[COLUMN_LABELS], label->size);
		op_put_string(&w.column[COLUMN_LABELS], label->name);
		OP_TRY(end_block(saved, &w, BLOCK_BYTES));
	}
	OP_TRY(end_block(saved, &w, 1));
	op_put_bytes(out, w.out.data, w.out.size);
	return op_buffer_error(out);
}

void op_saved_deinit(struct op_saved *saved)
{
	op_vec_each(piece, &saved->pieces)
		free(piece->bytes);
	op_vec_deinit(&saved->pieces);
	op_labels_deinit(&saved->labels);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading parts of a file with pread(). Files that other users own are never mapped, because
 * touching a mapping raises SIGBUS once the file has been truncated.
 */
#ifndef OP_BASE_PREAD_H
#define OP_BASE_PREAD_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"

#define OP_WINDOW_SIZE (32 << 10)
/* A reader may keep aligned blocks of this size, so reading ahead should stop at the end of one. */
#define OP_READ_BLOCK 2048

/* Returns @size, or as much more up to @most as stays within the last block that it touches. */
static inline size_t op_read_ahead(uint64_t offset, size_t size, size_t most)
{
	return op_max(size, op_min(most, size + (size_t)(-(offset + size) % OP_READ_BLOCK)));
}

/* A range of bytes in a file. */
struct op_span {
	uint64_t offset, size;
};

/* Returns false unless all @size bytes were read. */
bool op_read_at(int fd, uint64_t offset, void *to, size_t size);
/* Appends all of the bytes, or none. */
bool op_append_from(struct op_buffer *to, int fd, uint64_t offset, size_t size);
/* Returns the descriptor of an anonymous file that holds a copy of @bytes, or -1. */
int op_memory_file(const void *bytes, size_t size);

/*
 * A file whose descriptor may be closed and reopened between two reads. @read returns how many
 * bytes it got: fewer than @size at the end of the file, and 0 on failure.
 */
struct op_file_reader {
	size_t (*read)(void *data, uint64_t offset, void *to, size_t size);
	void *data;
};

/* The same interface for a descriptor that stays open. */
struct op_file_reader op_fd_reader(int fd);

/* A read buffer, for parsing many small records that lie close together. */
struct op_window {
	int fd;
	bool big_endian;
	uint64_t offset;
	size_t size;
	uint8_t bytes[OP_WINDOW_SIZE];
};

void op_window_init(struct op_window *window, int fd, bool big_endian);
/*
 * Returns a cursor over @size bytes, or fewer if the file ends or @size exceeds OP_WINDOW_SIZE.
 * The cursor is valid until the next call.
 */
struct op_reader op_window_at(struct op_window *window, uint64_t offset, size_t size);

/* Likewise for entry @index of a table of @size-byte entries. Past its end the cursor is empty. */
static inline struct op_reader op_window_entry(struct op_window *window, struct op_span table,
					       uint64_t index, size_t size)
{
	if (index > UINT32_MAX || (index + 1) * size > table.size)
		return op_reader_of(NULL, 0);
	return op_window_at(window, table.offset + index * size, size);
}

#endif

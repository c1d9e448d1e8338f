// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/pread.h"

#include <sys/mman.h>

#include "libop/base/file.h"

bool op_read_at(int fd, uint64_t offset, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool op_append_from(struct op_buffer *to, int fd, uint64_t offset, size_t size)
{
	size_t had = to->size;
	void *bytes = op_buffer_extend(to, size);

	if (bytes && op_read_at(fd, offset, bytes, size))
		return true;
	op_buffer_cut(to, had);
	return false;
}

int op_memory_file(const void *bytes, size_t size)
{
	op_auto_close int fd = memfd_create("oprof", MFD_CLOEXEC);

	return fd >= 0 && op_write_all(fd, bytes, size) ? op_take_fd(fd) : -1;
}

static size_t read_fd(void *fd, uint64_t offset, void *to, size_t size)
{
	ssize_t got = pread((int)(intptr_t)fd, to, size, (off_t)offset);

	return got > 0 ? (size_t)got : 0;
}

struct op_file_reader op_fd_reader(int fd)
{
	return (struct op_file_reader){ .read = read_fd, .data = (void *)(intptr_t)fd };
}

void op_window_init(struct op_window *window, int fd, bool big_endian)
{
	window->fd = fd;
	window->big_endian = big_endian;
	window->offset = 0;
	window->size = 0;
}

struct op_reader op_window_at(struct op_window *window, uint64_t offset, size_t size)
{
	uint64_t skip = offset - window->offset;

	if (skip > window->size || size > window->size - skip) {
		/* The read-ahead doubles while the caller reads in sequence. */
		size_t ahead = skip <= window->size * 2 ? window->size * 2 : 0;
		size_t want = op_min(op_max(op_max(size, ahead), 512UL), sizeof(window->bytes));
		ssize_t got = pread(window->fd, window->bytes, want, (off_t)offset);

		window->offset = offset;
		window->size = got > 0 ? (size_t)got : 0;
		skip = 0;
	}
	return (struct op_reader){ .data = window->bytes + skip,
				   .size = op_min(size, window->size - skip),
				   .big_endian = window->big_endian };
}

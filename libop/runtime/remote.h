/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the memory of a profiled process. It shows each page as it was at some time after the
 * sample in hand, so the samples of one pass share their reads. A page that is not cached costs
 * several microseconds, since a worker thread reads it, with a time limit.
 */
#ifndef OP_RUNTIME_REMOTE_H
#define OP_RUNTIME_REMOTE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct op_remote;

/* Returns false unless all @size bytes were read. */
bool op_remote_read(struct op_remote *memory, uint64_t address, void *to, size_t size);
/* The same for bytes that have not changed @since that time, so that older pages will do. */
bool op_remote_read_since(struct op_remote *memory, uint64_t since, uint64_t address, void *to,
			  size_t size);
/* Reads a string that ends with a NUL, and cuts it to fit. */
bool op_remote_string(struct op_remote *memory, uint64_t address, char *to, size_t size);
/* Makes the next reads show the memory as it is from now on, as for checking an earlier read. */
void op_remote_renew(struct op_remote *memory);
/* Whether nothing more can be read, as after an exit or an exec. */
bool op_remote_is_gone(const struct op_remote *memory);
/* Whether a read has failed @since then only for lack of time, as of a page that is on a disk. */
bool op_remote_was_slow(const struct op_remote *memory, uint64_t since);

/* Each gives 0 on failure. */
#define OP_REMOTE_GETTER(bits)                                                                     \
	static inline uint##bits##_t op_remote_u##bits(struct op_remote *memory, uint64_t address) \
	{                                                                                          \
		uint##bits##_t value;                                                              \
                                                                                                   \
		return op_remote_read(memory, address, &value, sizeof(value)) ? value : 0;         \
	}

OP_REMOTE_GETTER(8)
OP_REMOTE_GETTER(16)
OP_REMOTE_GETTER(32)
OP_REMOTE_GETTER(64)

#endif

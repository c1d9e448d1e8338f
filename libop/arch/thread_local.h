/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a thread-local variable that has no symbol, from the code of a function that reads it. */
#ifndef OP_ARCH_THREAD_LOCAL_H
#define OP_ARCH_THREAD_LOCAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The slots are link-time addresses in the GOT, or 0. */
struct op_thread_local {
	/* Holds a module's ID and then an offset. Without it, the base is the thread pointer. */
	uint64_t module_slot;
	uint64_t offset_slot; /* holds a negative offset from the thread pointer */
	int64_t offset; /* is added to all that */
};

/* Gives the first variable that the 64-bit code at @address loads before it branches. */
bool op_thread_local_in(const uint8_t *code, size_t size, uint64_t address,
			struct op_thread_local *out);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What lies around the thread pointer, and how to find a thread-local variable that has no symbol,
 * from the code of a function that reads it. Each architecture's folder implements it.
 */
#ifndef OP_ARCH_THREAD_LOCAL_H
#define OP_ARCH_THREAD_LOCAL_H

#include "libop/arch/native.h"
#include "libop/base/pread.h"

/* In bytes from the thread pointer. */
extern const struct op_thread_layout {
	int32_t dtv; /* glibc's pointer to the vector that has each module's block */
	int32_t id_below_max; /* how far below it a pthread_t may point, in any C library */
	int32_t first_key; /* where glibc is likely to have the value of the first pthread key */
} op_thread_layout;

/* Whether a variable can lie at this @offset from the thread pointer. */
bool op_is_static_tls_offset(int64_t offset);
/*
 * glibc keeps a thread's list of robust futexes in its descriptor, next to which the thread pointer
 * is. Returns 0 if it is not found. No read is of more than 16 bytes, or crosses a multiple of 16.
 */
uint64_t op_find_thread_pointer(uint64_t robust_list, struct op_file_reader memory);

/* The slots are link-time addresses in the GOT, or 0. */
struct op_thread_local {
	/* Holds a module's ID and then an offset. Without it, the base is the thread pointer. */
	uint64_t module_slot;
	uint64_t offset_slot; /* holds an offset from the thread pointer */
	/* Where the library was loaded late, @offset_slot leads to a module's ID and offset instead. */
	bool is_descriptor;
	bool has_glibc; /* for the caller to set */
	int64_t offset; /* is added to all that */
};

/* Gives the first variable that the 64-bit code at @address loads before it branches. */
bool op_thread_local_in(const uint8_t *code, size_t size, uint64_t address,
			struct op_thread_local *out);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The images of anonymous code, named from the files that JIT compilers write for perf. */
#ifndef OP_IMAGE_ANONYMOUS_H
#define OP_IMAGE_ANONYMOUS_H

#include <stddef.h>

#include "libop/base/pread.h"
#include "libop/image/image.h"

struct op_jits;

/* At most @max_watched processes at a time get names. Each takes up to three descriptors. */
op_must_check struct op_error *op_jits_create(const struct op_notices *notices, size_t max_watched,
					      struct op_jits **out);
void op_jits_destroy(struct op_jits *jits);
/* Forgets the processes that no image refers to. */
void op_jits_trim(struct op_jits *jits);

/* A compiler announces its jitdump file by mapping it. */
void op_jits_add_dump(struct op_jits *jits, const struct op_map_desc *map);

/**
 * op_images_jit_fork() - the image for the anonymous code of a forked child
 * @parent: the parent's image, whose functions as of @time (monotonic) the child inherits
 */
op_must_check struct op_error *op_images_jit_fork(struct op_images *images, struct op_image *parent,
						  uint32_t tgid, uint32_t tid, uint64_t time,
						  struct op_image **out);
/* After an exec, what the process has listed so far describes a program that is gone. */
void op_images_jit_exec(struct op_images *images, uint32_t tgid, uint64_t time);

/*
 * Tells that the process of @image, which may be NULL, was sampled. The growth of its perf map is
 * watched from then on, however late the writer thread is. It is for the collecting thread, and
 * makes system calls only for a few of the first samples.
 */
void op_jit_note_sample(struct op_image *image, uint64_t time);

/* The ID of the process whose memory holds the code, or 0 if there is none. Any thread. */
uint32_t op_jit_tid(const struct op_image *image);

/* A generated function that has a JIT_CODE_UNWINDING_INFO record in its process's jitdump. */
struct op_jit_unwind {
	uint64_t id; /* a 64-bit hash that stands for this function at this address */
	uint64_t start, size;
	uint64_t eh_frame_address; /* where pc-relative pointers take the .eh_frame to lie */
	/* For op_jit_eh_frame(). */
	int fd;
	struct op_span eh_frame;
};

/*
 * Finds the function that was at @address at @time (monotonic), as far as the runtime has flushed
 * its jitdump. It is for the collecting thread, and makes system calls only if @time is later than
 * its last look at the file.
 */
bool op_jit_unwind_info(struct op_image *image, uint64_t address, uint64_t time,
			struct op_jit_unwind *out);
/*
 * Replaces @to by the .eh_frame of what op_jit_unwind_info() has just found. It has at most 64 KB,
 * and may lack the terminator.
 */
bool op_jit_eh_frame(const struct op_jit_unwind *function, struct op_buffer *to);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two sides of an image of generated code share: anonymous.c and jit_names.c. */
#ifndef OP_IMAGE_JIT_IMAGE_H
#define OP_IMAGE_JIT_IMAGE_H

#include "libop/base/clock.h"
#include "libop/image/ops.h"
#include "libop/image/safe_open.h"
#include "libop/jit/eh_frames.h"
#include "libop/jit/names.h"
#include "libop/jit/process.h"

/* What the images of one program share. The collecting thread fills it in, under the lock. */
struct op_jit_process {
	struct op_task task;
	unsigned int references; /* one for each image, and one for op_jits.processes */
	int tmp; /* a handle on its /tmp, which stays usable after it exits; or -1 */
	int dump; /* its jitdump file, or -1 */
	char *dump_path;
	uint64_t dump_mapped_at; /* 0 if unknown */
	uint64_t clock_offset; /* of its time namespace */
	_Atomic uint64_t replaced_at; /* when it called exec; 0 until then */
	/* Only the collecting thread uses these. */
	uint64_t born_at; /* the time of its fork or exec, if that was noted */
	struct op_jit_eh_frames eh_frames;
	uint64_t dump_id;
};

struct op_watched_map {
	int fd;
	uint64_t inode;
	struct op_jit_watch *watch;
};

struct op_jit_image {
	struct op_image image;
	LIST_ENTRY(op_jit_image) link;
	struct op_jits *jits;
	struct op_jit_process *process;
	struct op_jit_image
		*parent; /* a reference to the image whose code it has inherited, or NULL */
	unsigned int forks; /* the number of its ancestors */
	uint64_t forked_at;
	/* The collecting thread looks for the perf map first, and leaves it here under the lock. */
	struct op_watched_map early;
	unsigned int searches; /* only that thread uses these two */
	uint64_t search_at;
	/* Only the writer thread uses these. */
	struct op_task task;
	struct op_jit_names names;
	struct op_jit_watch *watch; /* of its perf map */
	uint64_t map_inode;
	uint64_t mtime; /* of its file at the last reading */
	uint64_t oldest_mtime; /* an older perf map is another program's */
	uint64_t checked_at; /* when the files were last checked for news */
	size_t balanced_bytes;
	char *problem; /* the first problem, which is also stored in the session */
	bool exited;
};

struct op_jits {
	const struct op_notices *notices;
	pthread_mutex_t lock;
	struct op_map processes; /* by tgid */
	LIST_HEAD(, op_jit_image) images; /* the newest first; these are not references */
	struct op_jit_watcher watcher;
	size_t n_watched, max_watched;
	uint64_t n_dumps;
	atomic_size_t eh_frames_bytes;
	struct op_buffer name; /* the latest name looked up; only the writer thread uses it */
};

/* Takes a reference to an image on the list, unless it is being destroyed. Needs the lock. */
static inline bool op_jit_image_try_get(struct op_jit_image *jit)
{
	unsigned int n = jit->image.references;

	while (n && !atomic_compare_exchange_weak(&jit->image.references, &n, n + 1))
		;
	return n;
}

static inline struct op_jit_reading op_jit_reading_of(const struct op_stamp *stamp)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	return (struct op_jit_reading){ .size = stamp->size,
					.written = op_jit_written_at(stamp->mtime, now),
					.now = now };
}

/* The image's operations. */
bool op_jit_image_function(struct op_image *image, uint64_t offset, struct op_function *out);
bool op_jit_image_code(struct op_image *image, const struct op_function *which,
		       struct op_buffer *to);
/* Frees its names, and closes their files. */
void op_jit_image_close(struct op_jit_image *jit);

#endif

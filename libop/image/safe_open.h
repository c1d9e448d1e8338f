/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens files that any user may have chosen, without hanging on a dead mount. A path that is in
 * the kernel's caches and on a local file system is opened at once. Any other is opened by a worker
 * thread, with a time limit. The worker copies a file on a network or FUSE mount into memory, so
 * that reading it cannot hang later.
 */
#ifndef OP_IMAGE_SAFE_OPEN_H
#define OP_IMAGE_SAFE_OPEN_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/pread.h"

#define OP_MEMORY_PIECES_MAX 16
#define OP_MEMORY_PIECE_MAX 4096

struct op_open_request {
	int root; /* a directory that @path cannot leave, or AT_FDCWD */
	const char *path;
	bool proc_link; /* @path is a link in /proc, which leads straight to the file */
	bool no_follow;
	bool handle_only; /* open with O_PATH, and accept any type of file */
	bool local_only; /* fail with EREMOTE where the file would have to be copied */
	uint32_t inode; /* the low 32 bits of the required inode number, or 0 for any */
	bool any_overlay_inode; /* @inode is not required of a file on overlayfs */
	uint64_t mount; /* any key for the mount; after a time-out, that key fails for a while */
};

/* Identifies a file and one version of its contents. */
struct op_stamp {
	uint64_t device, inode, size;
	uint64_t mtime, ctime; /* nanoseconds */
	uint32_t links;
};

struct op_opened_file {
	struct op_stamp stamp;
	uint32_t uid;
	bool copied; /* the descriptor is that of a copy in memory */
	bool virtual_device; /* stat() gives another device than a mapping does, as on btrfs */
	bool on_overlay;
};

/* Returns a descriptor, or -1 with errno set: ESTALE for another inode, ETIMEDOUT for a hang. */
int op_safe_open(const struct op_open_request *request, struct op_opened_file *file);
/*
 * Returns an anonymous file that holds @n pieces of a thread's memory, one after the other; or -1
 * with errno set. The worker reads them, since a page may have to come from a dead mount.
 */
int op_safe_copy_memory(uint32_t tid, const struct op_span *pieces, size_t n);
/* Uses only the kernel's cached attributes, so it never blocks. */
bool op_stamp_of(int fd, struct op_stamp *stamp);

static inline bool op_same_contents(const struct op_stamp *a, const struct op_stamp *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime == b->mtime;
}

#endif

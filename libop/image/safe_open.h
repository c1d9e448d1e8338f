/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Opens files that a user chose without ever hanging on a dead mount. What is in the kernel's
 * caches and on a local disk is opened at once. The rest is left to another thread, with a time
 * limit; a file on a network or FUSE mount is copied there, so that reading it cannot hang later.
 */
#ifndef OP_IMAGE_SAFE_OPEN_H
#define OP_IMAGE_SAFE_OPEN_H

#include <stdbool.h>
#include <stdint.h>

struct op_open_request {
	int root; /* a directory that @path cannot leave, or AT_FDCWD */
	const char *path;
	bool proc_link; /* @path is a link in /proc, which leads straight to the file */
	bool no_follow;
	bool handle_only; /* open with O_PATH, be it a regular file or not */
	bool local_only; /* refuse what would have to be copied */
	uint32_t inode; /* the low half of the only inode number that will do, or 0 */
	uint64_t mount; /* any number for the place; after a time-out it is shunned for a while */
};

/* What tells one state of one file from another. */
struct op_stamp {
	uint64_t device, inode, size;
	uint64_t mtime, ctime; /* nanoseconds */
};

struct op_opened_file {
	struct op_stamp stamp;
	uint32_t uid;
	bool copied;
	bool own_numbers; /* its file system tells stat() another device than the kernel's */
};

/* Returns a descriptor, or -1 with errno set: ESTALE for another inode, ETIMEDOUT for a hang. */
int op_safe_open(const struct op_open_request *request, struct op_opened_file *file);
/* Never blocks. */
bool op_stamp_of(int fd, struct op_stamp *stamp);

static inline bool op_same_contents(const struct op_stamp *a, const struct op_stamp *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime == b->mtime;
}

#endif

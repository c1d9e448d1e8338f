/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of the segment being written, and the order that makes a commit safe from crashes. */
#ifndef OP_STORE_DISK_H
#define OP_STORE_DISK_H

#include <sys/types.h>

#include "libop/store/block.h"
#include "libop/store/segment.h"

/* Where a session is written, and with which permissions. */
struct op_store_location {
	int samples; /* the directory that holds the session; the caller closes it */
	const char *session; /* its name in that directory; created if it is missing */
	const char *shown; /* its path, for messages */
	mode_t dir_mode, file_mode;
	gid_t group; /* or -1 */
	bool durable; /* a commit has reached the disk when it returns */
};

struct op_disk {
	const struct op_store_location *place;
	int session, dir, commit; /* -1 with no segment open */
	struct op_segment segment;
	bool published; /* it has its final name, which it gets at its first commit */
	uint64_t commit_length;
	struct op_buffer unsynced; /* names of files written since the last commit */
	bool new_files;
};

void op_disk_init(struct op_disk *disk, const struct op_store_location *place);
op_must_check struct op_error *op_disk_open(struct op_disk *disk, uint64_t start_s);
/* Whether someone has deleted the open segment. */
bool op_disk_is_gone(const struct op_disk *disk);
/* Writes @w's blocks to the file @name. Readers ignore them until they are committed. */
op_must_check struct op_error *op_disk_write(struct op_disk *disk, const char *name,
					     const struct op_block_writer *w);
/* Truncates @name to @length after a failure, to give the space back. */
void op_disk_undo(struct op_disk *disk, const char *name, uint64_t length);
/* Appends @w's blocks to the commit file, after all that was written before them. */
op_must_check struct op_error *op_disk_commit(struct op_disk *disk,
					      const struct op_block_writer *w);
/* Gives back the room that each commit sets aside for the next. */
void op_disk_free_reserve(struct op_disk *disk);
/* Closes the segment, and removes it if it never had a commit. */
void op_disk_close(struct op_disk *disk);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads about tasks in /proc. A task may end at any moment, which is never an error. */
#ifndef OP_DAEMON_SOURCE_PROCFS_H
#define OP_DAEMON_SOURCE_PROCFS_H

#include "libop/base/ids.h"
#include "libop/image/image.h"

#define OP_COMM_SIZE 16

/* Whether the process exists, but the caller has no permission to inspect it. */
bool op_process_is_foreign(uint32_t tgid);
bool op_thread_exists(uint32_t tid);

struct op_thread_status {
	char comm[OP_COMM_SIZE]; /* padded with zeroes */
	bool in_kernel; /* a kernel thread */
};

bool op_read_thread_status(uint32_t tgid, uint32_t tid, struct op_thread_status *status);

/* The mappings of a process, as one of its threads sees them. */
struct op_maps_reader {
	FILE *file;
	char *line;
	size_t cap;
	char *exe; /* the path of the executable, as its mappings show it; may be NULL */
	struct op_map_desc map;
	bool is_code; /* @map is executable */
	size_t n_lines; /* read so far */
};

bool op_maps_open(struct op_maps_reader *reader, uint32_t tgid, uint32_t tid);
/* Reads the next executable mapping into @reader->map. Returns false at the end. */
bool op_maps_next(struct op_maps_reader *reader);
/* Likewise for a mapping of any kind. */
bool op_maps_next_any(struct op_maps_reader *reader);
void op_maps_close(struct op_maps_reader *reader);

#endif

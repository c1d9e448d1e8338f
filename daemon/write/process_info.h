/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who ran one program in one process, since when, and under what name. It is made at the first
 * sample, while /proc can still tell, and lasts as long as any hit refers to it.
 */
#ifndef OP_DAEMON_WRITE_PROCESS_INFO_H
#define OP_DAEMON_WRITE_PROCESS_INFO_H

#include <stdatomic.h>

#include "daemon/source/procfs.h"

struct op_process_info {
	atomic_uint references;
	uint32_t tgid;
	uint64_t started; /* the monotonic time of its fork, modulo 2^64; 0 if unknown */
	char comm[OP_COMM_SIZE]; /* of its main thread */
	char short_name[OP_COMM_SIZE]; /* what it was started by, as far as the kernel keeps that */
	_Atomic uint32_t uid; /* OP_NONE if unknown */

	/* These come from its memory. Each is NULL until it is set, and then stays as it is. */
	char *_Atomic name;
	char *_Atomic command_line;
	atomic_bool being_read;

	/* Only the writer thread uses the rest: see noticeable.h. */
	uint32_t candidate; /* its place in this commit's list, plus 1; or 0 */
	uint32_t kept_in; /* the number of the last segment that has it; or 0 */
	uint64_t samples; /* in all earlier commits */
};

/* Both take NULL too, on any thread. */
struct op_process_info *op_process_info_get(struct op_process_info *info);
void op_process_info_put(struct op_process_info *info);

/* The base name that the program was started by, or "" if it is that of @exe, or unknown. */
const char *op_process_started_as(const struct op_process_info *info, const struct op_image *exe);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads about tasks in /proc. A task may end at any moment, which is never an error. */
#ifndef OP_DAEMON_SOURCE_PROCFS_H
#define OP_DAEMON_SOURCE_PROCFS_H

#include "libop/base/ids.h"
#include "libop/image/maps.h"

#define OP_COMM_SIZE 16

bool op_thread_exists(uint32_t tid);

struct op_thread_status {
	char comm[OP_COMM_SIZE]; /* padded with zeroes */
	bool in_kernel; /* a kernel thread */
};

bool op_read_thread_status(uint32_t tgid, uint32_t tid, struct op_thread_status *status);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts from /proc that are needed to find a process's JIT files and to trust them. */
#ifndef OP_JIT_PROCESS_H
#define OP_JIT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

struct op_task {
	uint32_t tgid, tid;
	bool alive; /* if not, it is assumed to have had our user and our PID namespace */
	uint32_t inner_tgid; /* its process ID in its own PID namespace */
	uint32_t uid; /* the owner of the files that it creates */
	uint64_t started; /* CLOCK_BOOTTIME nanoseconds */
};

void op_task_read(struct op_task *task, uint32_t tgid, uint32_t tid);

#endif

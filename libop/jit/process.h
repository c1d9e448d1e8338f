/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The facts from /proc that are needed to find a process's JIT files and to trust them. */
#ifndef OP_JIT_PROCESS_H
#define OP_JIT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

struct op_task {
	uint32_t tgid, tid;
	bool alive; /* if not, it is assumed to have had our user and our PID namespace */
	bool forked; /* it has not called exec since it was forked */
	uint32_t inner_tgid; /* its process ID in its own PID namespace */
	uint32_t parent; /* the process that forked it, or has adopted it since */
	uint32_t uid; /* the owner of the files that it creates */
	uint64_t started; /* the host's CLOCK_BOOTTIME, rounded down to a clock tick */
	uint64_t stack; /* where its first stack starts, which only exec changes; 0 if hidden */
};

void op_task_read(struct op_task *task, uint32_t tgid, uint32_t tid);
/* Reads the process that forked @task. Fails if either has ended or called exec since. */
bool op_task_read_forker(const struct op_task *task, struct op_task *forker);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who a process is, as far as its JIT files are concerned. */
#ifndef OP_JIT_PROCESS_H
#define OP_JIT_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

struct op_task {
	uint32_t tgid, tid;
	bool seen; /* else it is gone, and the rest is a guess: that it was like ourselves */
	uint32_t inner_tgid; /* what it takes its own number for */
	uint32_t uid; /* the owner of the files that it creates */
	uint64_t started; /* CLOCK_BOOTTIME nanoseconds */
};

void op_task_read(struct op_task *task, uint32_t tgid, uint32_t tid);

#endif

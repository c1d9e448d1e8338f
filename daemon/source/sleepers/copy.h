/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Copies the user stacks of sleepers. The owner of a process can make any of these calls wait for
 * ever, so the collecting thread must not make them.
 */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_COPY_H
#define OP_DAEMON_SOURCE_SLEEPERS_COPY_H

#include "daemon/source/sleepers/sleeper.h"

struct op_copy_limits {
	uint32_t stack_size;
	bool follows_frame_pointers; /* as Go needs */
};

struct op_stack_area {
	uint64_t start, end;
};

/* The memory of one process. It serves the sleepers that were found before it was opened. */
struct op_sleeper_memory {
	OP_VEC(struct op_stack_area) areas; /* its mappings, in order */
	int pagemap;
};

/* A process that cannot be read gets no areas. */
void op_sleeper_memory_open(struct op_sleeper_memory *memory, uint32_t tgid, uint32_t tid);
void op_sleeper_memory_close(struct op_sleeper_memory *memory);
/* Gives @sleeper, which has its registers, a copy of its stack. Returns false if it cannot. */
bool op_sleeper_copy_stack(const struct op_sleeper_memory *memory,
			   const struct op_copy_limits *limits, struct op_sleeper *sleeper);

#endif

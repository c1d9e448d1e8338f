/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and copies the part of the current task's user stack that is in use, in any context. */
#ifndef OP_MODULE_STACK_H
#define OP_MODULE_STACK_H

#include <linux/ptrace.h>

struct op_stack_extent {
	unsigned long start;
	size_t size;
	bool cut; /* the top of the stack is beyond the limit, or unknown */
};

int op_stack_start(void);
void op_stack_stop(void);
/* Call these when the current task has forked @child, and when it has begun an exec. */
void op_stack_forked(struct task_struct *child);
void op_stack_execed(void);

struct op_stack_extent op_stack_find(struct pt_regs *regs, size_t limit);
/* Sets a bit of @page_map for each absent page. Returns the size without trailing absent pages. */
size_t op_stack_copy(const struct op_stack_extent *stack, u8 *to, unsigned long *page_map);

#endif

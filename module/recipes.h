/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recipes of a run with OP_RUN_RECIPES. In any other run, no process has one. */
#ifndef OP_MODULE_RECIPES_H
#define OP_MODULE_RECIPES_H

#include <linux/ptrace.h>

#include "buffer.h"

int op_recipes_start(void);
void op_recipes_stop(void);
/* Does OP_IOC_RECIPE. */
int op_recipes_set(const struct op_recipe_request __user *from);
/* Call these when the current task has forked @child, and when its process execs or ends. */
void op_recipes_forked(struct task_struct *child);
void op_recipes_forget(void);

/**
 * op_recipes_follow() - follow the recipe of the current process, if it has one
 * @reserved: holds the record, which has its header
 * @used: the bytes of that record so far, a multiple of 8; the words go after them
 * @regs: the user registers
 * @period: that of the timer that took the sample, or 0
 *
 * Safe in any context, NMI included. Return: the number of words.
 */
u32 op_recipes_follow(enum op_buffer_kind kind, const struct op_reservation *reserved, size_t used,
		      struct pt_regs *regs, u64 period);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the records of the sample device. */
#ifndef OP_MODULE_ENTRY_H
#define OP_MODULE_ENTRY_H

#include <linux/ptrace.h>

#include "uapi.h"

/* Describes a sample, probe hit or context switch of the current task. */
struct op_entry_args {
	enum op_entry_type type;
	u8 counter;
	u16 flags; /* enum op_entry_flag: those that do not follow from the registers */
	u32 probe;
	u64 weight;
	/* Where it happened: at @regs, or if that is NULL, at the kernel address @caller. */
	struct pt_regs *regs;
	unsigned long caller;
	unsigned long exact_ip; /* if not 0, where a precise counter saw the event, before @regs */
	bool is_timer; /* @weight is the time until the next sample */
	bool stacks; /* record the stacks, unless the run has them turned off */
	bool user_regs; /* always record the user registers and the top of the stack */
};

/**
 * op_entry_record() - put a record in this CPU's buffer of the right kind
 *
 * Safe in any context, NMI included. The caller must have checked op_filter_wants().
 * Return: false if it was counted as lost instead.
 */
bool op_entry_record(const struct op_entry_args *args);
/* Writes a record of one slot, which says only that @task is about to run. */
void op_entry_switch_in(struct task_struct *task);
/* Returns the largest size that a record of this run can have. */
size_t op_entry_largest(void);

#endif

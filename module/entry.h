/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes the records of the sample device. */
#ifndef OP_MODULE_ENTRY_H
#define OP_MODULE_ENTRY_H

#include <linux/ptrace.h>

#include "uapi.h"

/* Something that has just happened to the current task. */
struct op_entry_args {
	enum op_entry_type type;
	u8 counter;
	u16 flags; /* of those that the registers do not decide */
	u32 probe;
	u64 weight;
	/* Where it happened: in either mode at @regs, or else in the caller at address @caller. */
	struct pt_regs *regs;
	unsigned long caller;
	bool stacks; /* record them, if the run does */
	bool user_regs; /* record those, and the top word of the stack, in any case */
};

/**
 * op_entry_record() - put a record in this CPU's buffer of the right kind
 *
 * Safe in any context, NMI included. The caller has asked op_filter_wants().
 * Return: false if it was counted as lost instead.
 */
bool op_entry_record(const struct op_entry_args *args);
/* A record of one slot, which says only that @task is about to run. */
void op_entry_switch_in(struct task_struct *task);
/* The size that no record of this run exceeds. */
size_t op_entry_largest(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decides which tasks a run records, and gives their IDs in the reader's pid namespace. The functions
 * that only ask are safe in an NMI.
 */
#ifndef OP_MODULE_FILTER_H
#define OP_MODULE_FILTER_H

#include <linux/sched.h>

int op_filter_start(void);
void op_filter_stop(void);
/* Does OP_IOC_FOLLOW. */
int op_filter_follow(unsigned long pid);
/* Does OP_IOC_SET_CGROUP. */
int op_filter_set_cgroup(const u64 __user *from);
/* Call these when the current task has forked @child, and when it has begun an exec. */
void op_filter_forked(struct task_struct *child);
void op_filter_execed(void);

/* Whether the reader needs notes about @task. */
bool op_filter_follows(struct task_struct *task);
/* Whether the current task's samples, probe hits and switches are to be recorded just now. */
bool op_filter_wants(void);

u32 op_task_pid(struct task_struct *task);
u32 op_task_tgid(struct task_struct *task);
u64 op_task_cgroup(struct task_struct *task);

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
#include "probe_hit.h"

#include "entry.h"
#include "filter.h"
#include "state.h"

struct op_probe_state op_probe_state;

static bool runs_application(struct mm_struct *mm)
{
	struct file *exe;
	bool runs;

	if (!op_probe_state.application.dentry)
		return true;
	rcu_read_lock();
	exe = mm ? rcu_dereference(mm->exe_file) : NULL;
	runs = exe && file_user_inode(exe) == d_inode(op_probe_state.application.dentry);
	rcu_read_unlock();
	return runs;
}

/* A task may join the cgroup at any time, so the cgroup is checked at each hit and not here. */
bool op_probe_wants_mm(struct mm_struct *mm)
{
	struct task_struct *task;
	bool wanted;

	rcu_read_lock();
	task = mm == current->mm ? current : op_mm_owner(mm);
	/* If the owner is unknown, the breakpoint goes in, and its first hit may remove it. */
	wanted = !task || (op_filter_follows(task) && task->tgid != op_probe_state.reader);
	rcu_read_unlock();
	return wanted && runs_application(mm);
}

void op_probe_hit(struct pt_regs *regs, u32 id, u32 flags)
{
	struct op_entry_args args = {
		.type = OP_ENTRY_PROBE,
		.flags = flags & OP_POINT_EXIT ? OP_ENTRY_EXIT : 0,
		.probe = id,
		.weight = atomic64_read(&op_probe_state.gaps),
		.regs = regs,
		.stacks = flags & OP_POINT_STACK,
		.user_regs = user_mode(regs),
	};
	bool missed;

	if (!smp_load_acquire(&op_probe_state.armed) || !runs_application(current->mm) ||
	    (current->tgid == op_probe_state.reader && in_task()))
		return;
	if (op_filter_wants())
		missed = !op_entry_record(&args);
	else
		missed = READ_ONCE(op_run.paused);
	if (missed)
		atomic64_inc(&op_probe_state.gaps);
}

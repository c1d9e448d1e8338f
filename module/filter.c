// SPDX-License-Identifier: GPL-2.0-or-later
#include "filter.h"

#include <linux/cgroup.h>
#include <linux/pid_namespace.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "state.h"

static struct pid_namespace *op_namespace;
/*
 * A bit for each process ID that is followed, or NULL to follow all. Every fork sets or clears the
 * bit of its child, so an exit need not clear it.
 */
static unsigned long *op_followed;
/* Keeps a fork from clearing a bit that the reader has set since the fork looked at its parent. */
static DEFINE_RAW_SPINLOCK(op_followed_lock);
static bool op_awaiting_exec;
static u64 op_cgroup; /* the ID of the one that is recorded, or 0 for all */

/* Returns whether the process is new to the run. */
static int add_process(pid_t pid)
{
	struct task_struct *task;
	int result = -ESRCH;

	rcu_read_lock();
	raw_spin_lock(&op_followed_lock);
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	if (task)
		result = !test_and_set_bit(task->tgid, op_followed);
	raw_spin_unlock(&op_followed_lock);
	rcu_read_unlock();
	return result;
}

static int follow(pid_t pid)
{
	op_followed = vzalloc(BITS_TO_BYTES(PID_MAX_LIMIT));
	if (!op_followed)
		return -ENOMEM;
	return add_process(pid) < 0 ? -ESRCH : 0;
}

int op_filter_follow(unsigned long pid)
{
	lockdep_assert_held(&op_run_lock);
	if (op_run.state != OP_RUNNING || !op_followed)
		return -EINVAL;
	return pid < PID_MAX_LIMIT ? add_process(pid) : -ESRCH;
}

int op_filter_set_cgroup(const u64 __user *from)
{
	u64 id;

	lockdep_assert_held(&op_run_lock);
	if (get_user(id, from))
		return -EFAULT;
	if (op_run.state != OP_RUNNING || !op_cgroup || !id)
		return -EINVAL;
	WRITE_ONCE(op_cgroup, id);
	return 0;
}

int op_filter_start(void)
{
	int err = op_run.request.pid ? follow(op_run.request.pid) : 0;

	op_namespace = get_pid_ns(task_active_pid_ns(current));
	op_cgroup = op_run.request.cgroup;
	op_awaiting_exec = op_run.request.flags & OP_RUN_ON_EXEC;
	if (err)
		op_filter_stop();
	return err;
}

void op_filter_stop(void)
{
	put_pid_ns(op_namespace);
	vfree(op_followed);
	op_followed = NULL;
}

bool op_filter_follows(struct task_struct *task)
{
	return !op_followed || test_bit(task->tgid, op_followed);
}

void op_filter_forked(struct task_struct *child)
{
	if (!op_followed)
		return;
	raw_spin_lock(&op_followed_lock);
	assign_bit(child->tgid, op_followed, op_filter_follows(current));
	raw_spin_unlock(&op_followed_lock);
}

void op_filter_execed(void)
{
	if (READ_ONCE(op_awaiting_exec) && op_filter_follows(current))
		WRITE_ONCE(op_awaiting_exec, false);
}

static bool in_cgroup(u64 id)
{
	struct cgroup *cgroup;

	rcu_read_lock();
	cgroup = task_dfl_cgroup(current);
	while (cgroup && cgroup_id(cgroup) != id)
		cgroup = cgroup_parent(cgroup);
	rcu_read_unlock();
	return cgroup != NULL;
}

bool op_filter_wants(void)
{
	u64 cgroup = READ_ONCE(op_cgroup);

	return !READ_ONCE(op_run.paused) && !READ_ONCE(op_awaiting_exec) &&
	       op_filter_follows(current) && (!cgroup || in_cgroup(cgroup));
}

/* task->pid is used where possible: it stays valid late in exit, when the struct pid is gone. */
u32 op_task_pid(struct task_struct *task)
{
	return op_namespace == &init_pid_ns ? task->pid : task_pid_nr_ns(task, op_namespace);
}

u32 op_task_tgid(struct task_struct *task)
{
	return op_namespace == &init_pid_ns ? task->tgid : task_tgid_nr_ns(task, op_namespace);
}

u64 op_task_cgroup(struct task_struct *task)
{
	u64 id;

	rcu_read_lock();
	id = cgroup_id(task_dfl_cgroup(task));
	rcu_read_unlock();
	return id;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells the tasks of the target from the others. */
#ifndef OP_DAEMON_SOURCE_BPF_FILTER_BPF_H
#define OP_DAEMON_SOURCE_BPF_FILTER_BPF_H

#include "daemon/source/bpf/state.bpf.h"

#define CGROUP_DEPTH_MAX 64

/* The kernel verifies a global function once, however often it is called. It takes no pointers. */
__noinline __u32 number_of(__u64 pid)
{
	return op_pid_number((const struct pid *)pid, constants.pid_namespace);
}

/* The plain fields are used where possible: they stay valid late in exit. */
static __always_inline __u32 tid_of_any(const struct task_struct *task)
{
	if (constants.pid_namespace == OP_INITIAL_PID_NAMESPACE)
		return BPF_CORE_READ(task, pid);
	return number_of((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 tgid_of_any(const struct task_struct *task)
{
	if (constants.pid_namespace == OP_INITIAL_PID_NAMESPACE)
		return BPF_CORE_READ(task, tgid);
	return number_of((__u64)BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
}

/* These two are quicker, but only for the current task. */
static __always_inline __u32 tid_of(const struct task_struct *task)
{
	return constants.pid_namespace == OP_INITIAL_PID_NAMESPACE ? (__u32)task->pid :
								     tid_of_any(task);
}

static __always_inline __u32 tgid_of(const struct task_struct *task)
{
	return constants.pid_namespace == OP_INITIAL_PID_NAMESPACE ? (__u32)task->tgid :
								     tgid_of_any(task);
}

static __always_inline bool is_followed(const struct task_struct *task)
{
	return !constants.by_process || has_id(OP_BPF_FOLLOWED, tgid_of(task));
}

__noinline int current_is_wanted(void)
{
	if (control.paused || control.awaiting_exec || !is_followed(bpf_get_current_task_btf()))
		return false;
	if (!constants.by_cgroup)
		return true;
	for (int level = 0; level < CGROUP_DEPTH_MAX; level++) {
		__u64 id = bpf_get_current_ancestor_cgroup_id(level);

		if (!id)
			break;
		if (id == control.cgroup)
			return true;
	}
	return false;
}

#endif

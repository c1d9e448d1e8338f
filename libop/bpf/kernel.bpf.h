/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What BPF programs know of the kernel. Only the names of these fields matter: libbpf finds their
 * places in the running kernel's BTF. Headers named *.bpf.h are for BPF programs alone.
 */
#ifndef OP_BPF_KERNEL_BPF_H
#define OP_BPF_KERNEL_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_IDLE 0x2
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define PIDTYPE_TGID 1

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	unsigned int level;
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct signal_struct {
	struct pid *pids[4];
};

struct mm_struct {
	unsigned long start_stack;
};

struct desc_struct {
	__u16 base0;
};

struct thread_struct {
	struct desc_struct tls_array[3];
	unsigned long fsbase;
};

struct kernfs_node {
	__u64 id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
	struct cgroup *cgroup;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	int level;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	unsigned int in_execve : 1;
	int pid, tgid;
	unsigned long nvcsw, nivcsw;
	struct mm_struct *mm;
	struct pid *thread_pid;
	struct signal_struct *signal;
	struct css_set *cgroups;
	unsigned long sas_ss_sp;
	size_t sas_ss_size;
	struct thread_struct thread;
};

#pragma clang attribute pop

/* The number of @pid in the pid namespace @ns, which is @level deep; or 0 if it is outside. */
static __always_inline __u32 op_pid_number(const struct pid *pid, __u32 level, __u32 ns)
{
	if (BPF_CORE_READ(pid, level) < level)
		return 0;

	const struct upid *id =
		(const void *)&pid->numbers[0] + (size_t)level * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(id, ns, ns.inum) == ns ? BPF_CORE_READ(id, nr) : 0;
}

#endif

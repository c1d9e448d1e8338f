/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What BPF programs know of the kernel. Only the names of these fields matter: libbpf finds their
 * places in the running kernel's BTF. Headers named *.bpf.h are for BPF programs alone.
 *
 * Read a pointer with BPF_CORE_READ(). For a direct load of one, the verifier searches all of the
 * kernel's types by name, which takes milliseconds on each path that leads there.
 */
#ifndef OP_BPF_KERNEL_BPF_H
#define OP_BPF_KERNEL_BPF_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define PF_VCPU 0x1
#define PF_IDLE 0x2
#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000
#define TASK_RUNNING 0
#define TASK_DEAD 0x80
#define PERF_SAMPLE_CALLCHAIN 0x20
#define PERF_CONTEXT_USER ((__u64) - 512)
#define PIDTYPE_TGID 1
#define PID_NAMESPACE_DEPTH 32
#define OP_INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode number */

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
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

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	struct pid *pids[4];
};

typedef struct {
	__u32 val;
} kuid_t;

struct cred {
	kuid_t euid;
};

struct mm_struct {
	unsigned long start_stack;
};

struct pt_regs;

struct hrtimer {
	__s64 _softexpires;
};

struct hw_perf_event {
	struct hrtimer hrtimer;
	__u64 sample_period;
};

struct perf_event_attr {
	__u64 sample_type, sig_data;
};

struct perf_event {
	struct perf_event_attr attr;
	struct hw_perf_event hw;
	__u64 id;
};

struct perf_callchain_entry {
	__u64 nr;
	__u64 ip[2];
};

struct perf_sample_data {
	__u64 sample_flags;
	struct perf_callchain_entry *callchain;
};

/* What the context of a sampler really is. */
struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_sample_data *data;
	struct perf_event *event;
};

struct sched_entity {
	__u64 sum_exec_runtime, prev_sum_exec_runtime;
};

struct task_struct {
	unsigned int __state;
	void *stack;
	unsigned int flags;
	unsigned int in_execve : 1;
	int pid, tgid;
	unsigned long nvcsw, nivcsw;
	struct sched_entity se;
	struct mm_struct *mm;
	const struct cred *real_cred;
	struct pid *thread_pid;
	struct signal_struct *signal;
	unsigned long sas_ss_sp;
	size_t sas_ss_size;
};

#pragma clang attribute pop

struct op_place {
	__u64 ip, sp;
};

/* Where the registers of @task were saved, as a number: the verifier allows arithmetic on that. */
static __always_inline const void *op_saved_regs_address(struct task_struct *task)
{
	const void *saved = (const void *)bpf_task_pt_regs(task), *address;

	bpf_probe_read_kernel(&address, sizeof(address), &saved);
	return address;
}

/* The number of @pid in the pid namespace with the inode number @ns, or 0 if it is outside. */
static __always_inline __u32 op_pid_number(const struct pid *pid, __u32 ns)
{
	__u32 deepest = BPF_CORE_READ(pid, level);
	const struct upid *id = &pid->numbers[0];

	for (__u32 level = 0; level <= deepest && level <= PID_NAMESPACE_DEPTH; level++) {
		if (BPF_CORE_READ(id, ns, ns.inum) == ns)
			return BPF_CORE_READ(id, nr);
		id = (const void *)id + bpf_core_type_size(struct upid);
	}
	return 0;
}

#endif

// SPDX-License-Identifier: GPL-2.0-or-later
/* An iterator over the tasks of the reader's pid namespace. It only reads what the kernel has saved. */
#include "daemon/source/sleepers/sighting.h"
#include "libop/bpf/arch/native.bpf.h"

#define PF_EXITING 0x4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node___census {
	__u64 id;
};

struct cgroup___census {
	struct kernfs_node___census *kn;
};

struct css_set___census {
	struct cgroup___census *dfl_cgrp;
};

struct task_struct___scheduled {
	int on_cpu, wake_cpu;
	struct css_set___census *cgroups;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

char terms[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, OP_WANTED_WORDS);
	__type(key, __u32);
	__type(value, __u64);
} wanted SEC(".maps");

/* One is enough, since one thread at a time reads the iterator. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct op_sighting);
} scratch SEC(".maps");

/* Every task that the iterator visits has a number in the namespace of its reader. */
static __always_inline __u32 number_for_reader(const struct pid *pid)
{
	size_t level = bpf_get_current_task_btf()->thread_pid->level;
	const struct upid *id =
		(const void *)&pid->numbers[0] + level * bpf_core_type_size(struct upid);

	return BPF_CORE_READ(id, nr);
}

/* Returns their word size. During exec, the memory may already be the new program's. */
static __always_inline __u8 read_regs(struct task_struct *task, struct op_sighting *seen)
{
	struct op_cpu_regs regs;

	if (task->flags & PF_KTHREAD || !task->mm || BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		return 0;
	op_saved_regs(task, &regs);
	op_put_regs(seen->regs, &regs);
	return op_is_64bit(&regs) ? 8 : 4;
}

/* The width of the field differs between kernels. */
static __always_inline bool is_on_cpu(const struct task_struct___scheduled *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

SEC("iter/task")
int oprof_census(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	const struct task_struct___scheduled *scheduled = (void *)task;

	/* The exit of a task that is on its way out may have been noted already. */
	if (!task || task->flags & PF_EXITING)
		return 0;

	__u32 tid = number_for_reader(BPF_CORE_READ(task, thread_pid));
	const __u64 *word = bpf_map_lookup_elem(&wanted, &(__u32){ tid / 64 });
	struct op_sighting *seen = bpf_map_lookup_elem(&scratch, &(__u32){ 0 });

	if (!word || !seen || !(*word >> tid % 64 & 1))
		return 0;
	seen->switches = task->nvcsw + task->nivcsw;
	if (is_on_cpu(scheduled))
		return 0;
	seen->tid = tid;
	seen->tgid = number_for_reader(BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]));
	seen->cgroup = BPF_CORE_READ(scheduled, cgroups, dfl_cgrp, kn, id);
	seen->cpu = scheduled->wake_cpu;
	seen->runnable = task->__state == TASK_RUNNING;
	seen->word_size = read_regs(task, seen);

	long size = bpf_get_task_stack(task, seen->kernel_chain, sizeof(seen->kernel_chain), 0);

	seen->n_kernel = size > 0 ? (__u64)size / sizeof(__u64) : 0;
	asm volatile("" ::: "memory");
	if (!is_on_cpu(scheduled) && seen->switches == task->nvcsw + task->nivcsw)
		bpf_seq_write(context->meta->seq, seen, sizeof(*seen));
	return 0;
}

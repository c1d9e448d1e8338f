/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes the entry of the current task, with its registers and stacks. */
#ifndef OP_DAEMON_SOURCE_BPF_ENTRY_BPF_H
#define OP_DAEMON_SOURCE_BPF_ENTRY_BPF_H

#include "daemon/source/bpf/filter.bpf.h"
#include "daemon/source/bpf/recipe.bpf.h"
#include "daemon/source/bpf/stack.bpf.h"

/* The mask shows the verifier what is true anyway. */
static __always_inline void *entry_at(struct op_entry *entry, __u32 offset)
{
	barrier_var(offset);
	return (void *)entry + (offset & (OP_BPF_ENTRY_HEAD - 8));
}

/* Replaces the interrupted @regs with the task's user registers. Returns false if it has none. */
static __always_inline bool find_user_regs(struct task_struct *task, struct op_cpu_regs *regs,
					   struct op_entry *head)
{
	if (!(head->flags & OP_ENTRY_KERNEL))
		return true;
	if (task->flags & (PF_KTHREAD | PF_IDLE | PF_IO_WORKER))
		return false;

	bool in_entry_code = head->type == OP_ENTRY_SAMPLE && op_in_entry_code(task, regs);

	op_saved_regs(task, regs);
	/* During exec the registers are the old program's, but the memory may be the new one's. */
	if (BPF_CORE_READ(task, mm) && !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve) &&
	    op_in_user_mode(regs) && !in_entry_code)
		return true;
	head->flags |= OP_ENTRY_USER_UNKNOWN;
	return false;
}

/* Puts the chain at @offset, with @link as its second word unless that is 0. */
static __always_inline void put_kernel_chain(void *context, struct op_entry *entry, __u32 offset,
					     __u64 link, __u32 marks)
{
	__u64 *chain = entry_at(entry, offset);
	long size = bpf_get_stack(context, entry_at(entry, offset + (link ? 8 : 0)),
				  constants.chain_max * 8, marks);

	entry->n_kernel = size > 0 ? (__u32)size / 8 : 0;
	entry->flags |= entry->n_kernel >= constants.chain_max ? OP_ENTRY_KERNEL_CUT : 0;
	if (link && entry->n_kernel) {
		chain[0] = chain[1];
		chain[1] = link;
		entry->n_kernel++;
	}
}

/*
 * Following frame pointers costs more than copying the stack, and only Go's are of any use. Its
 * runtime gives each thread a signal stack before that runs a goroutine, and few other programs do.
 */
static __always_inline bool wants_links(const struct op_cpu_regs *user)
{
	return constants.go_stacks && op_is_64bit(user) &&
	       op_frame_pointer(user) >= OP_STACK_PAGE && bpf_get_current_task_btf()->sas_ss_size;
}

/* Returns the size of the entry. */
static __always_inline __u32 put_stacks(void *context, enum op_bpf_ring_kind kind,
					struct op_entry *entry, const struct op_cpu_regs *user,
					__u32 stack_size, __u64 kernel_link, __u32 marks)
{
	__u32 at = sizeof(*entry);

	if (user) {
		entry->flags |= OP_ENTRY_REGS | (op_is_64bit(user) ? 0 : OP_ENTRY_32BIT);
		op_put_regs((__u64 *)(entry + 1), user);
		at += OP_ENTRY_N_REGS * 8;
	}
	if (user && op_is_64bit(user) &&
	    !bpf_probe_read_user(entry_at(entry, at), OP_RED_ZONE,
				 (const void *)(user->sp - OP_RED_ZONE))) {
		entry->flags |= OP_ENTRY_RED_ZONE;
		at += OP_RED_ZONE;
	}
	if (entry->flags & OP_ENTRY_KERNEL) {
		put_kernel_chain(context, entry, at, kernel_link, marks);
		at += entry->n_kernel * 8;
	}
	if (!user)
		return at;
	if (wants_links(user)) {
		entry->n_links = op_put_links(context, entry_at(entry, at), constants.chain_max,
					      marks, user);
		at += entry->n_links * 8;
	}
	entry->n_page_map = page_map_words(user->sp, stack_size);

	const struct stack_job job = {
		.sp = user->sp,
		.size = stack_size,
		.map_at = at,
		.bytes_at = at + entry->n_page_map * 8,
	};

	copy_stack(kind, &job);
	return job.bytes_at + entry->stack_size;
}

/**
 * record_current() - write an entry, and return whether there was room
 * @head: has the type, the weight, the address and OP_ENTRY_KERNEL
 * @regs: those of the interrupted code, for a sample; they are overwritten
 * @marks: the number of words that bpf_get_stack() gives before the first address
 */
static __always_inline bool record_current(void *context, struct op_bpf_ring *ring,
					   enum op_bpf_ring_kind kind, struct op_entry *head,
					   struct op_cpu_regs *regs, __u32 marks)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 kernel_link = op_kernel_link(regs);
	bool has_user = constants.chain_max && find_user_regs(task, regs, head);
	__u32 stack_size = has_user ? affordable(ring, kind, stack_in_use(regs)) : 0;
	__u32 size = sizeof(*head);

	if (!ring_reserve(ring, kind, constants.chain_max ? OP_BPF_ENTRY_HEAD + stack_size : size))
		return false;

	struct op_entry *entry = entry_of(ring, kind);

	*entry = *head;
	entry->cgroup = bpf_get_current_cgroup_id();
	entry->pid = tid_of(task);
	entry->tgid = tgid_of(task);
	entry->probe = BPF_CORE_READ(task, real_cred, euid.val);
	if (constants.chain_max)
		size = put_stacks(context, kind, entry, has_user ? regs : NULL, stack_size,
				  kernel_link, marks);
	if (has_user)
		size = put_words(ring, kind, regs, size);
	/* The time spent copying the stack must not count towards a wait that begins here. */
	if (kind == OP_BPF_SWITCHES)
		entry->time = bpf_ktime_get_ns();
	ring_commit(ring, kind, size);
	wake_for_words(ring, entry);
	return true;
}

#endif

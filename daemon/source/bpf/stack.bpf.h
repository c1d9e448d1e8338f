/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds and copies the user stack in use. The top is guessed as in the driver's stack.c. */
#ifndef OP_DAEMON_SOURCE_BPF_STACK_BPF_H
#define OP_DAEMON_SOURCE_BPF_STACK_BPF_H

#include "daemon/source/bpf/ring.bpf.h"
#include "libop/bpf/arch/native.bpf.h"

/* A thread's start-up code pops a few words off its first stack pointer before its first call. */
#define TOP_MARGIN 64
#define PAGES_IN_GROUP 16
#define TOPS 16384
#define GO_STACK_MIN 2048

struct clone_top {
	__u64 address;
	__u64 pid;
};

/* A direct-mapped cache, by thread, of the stack pointers given to clone(). */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, TOPS);
	__type(key, __u32);
	__type(value, struct clone_top);
} op_clone_tops SEC(".maps");

static __always_inline struct clone_top *clone_slot(__u32 pid)
{
	__u32 index = pid % TOPS;

	return bpf_map_lookup_elem(&op_clone_tops, &index);
}

static __always_inline __u64 clone_top(__u32 pid)
{
	const struct clone_top *top = clone_slot(pid);

	return top && top->pid == pid ? top->address : 0;
}

static __always_inline void set_clone_top(__u32 pid, __u64 address)
{
	struct clone_top *top = clone_slot(pid);

	if (top)
		*top = (struct clone_top){ .address = address, .pid = pid };
}

/* Every task's registers are saved at the same place in its kernel stack. */
static __always_inline void note_forked_stack(struct task_struct *parent,
					      const struct task_struct *child)
{
	__u64 place = (__u64)op_saved_regs_address(parent) - (__u64)BPF_CORE_READ(parent, stack);
	const struct pt_regs *regs = BPF_CORE_READ(child, stack) + place;
	__u64 sp = BPF_CORE_READ(regs, sp);

	set_clone_top(BPF_CORE_READ(child, pid),
		      sp == op_saved_place(parent).sp ? clone_top(parent->pid) : sp);
}

/* A goroutine begins with the bounds of its stack. */
static __always_inline __u64 goroutine_top(const struct op_cpu_regs *regs)
{
	__u64 bounds[2];

	if (!op_is_64bit(regs) ||
	    bpf_probe_read_user(bounds, sizeof(bounds), (const void *)op_goroutine(regs)))
		return 0;

	__u64 size = bounds[1] - bounds[0];

	if (regs->sp < bounds[0] || size < GO_STACK_MIN || bounds[0] % GO_STACK_MIN ||
	    size & (size - 1))
		return 0;
	return bounds[1];
}

/* The subtraction wraps for a @top below @sp, which makes it further than any above. */
static __always_inline __u64 nearer(__u64 size, __u64 sp, __u64 top)
{
	return top && top + TOP_MARGIN - sp < size ? top + TOP_MARGIN - sp : size;
}

/* The bytes of the current task's stack that are worth copying. */
__noinline __u32 stack_in_use(const struct op_cpu_regs *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 limit = constants.stack_size, size = limit;

	if (!regs)
		return 0;

	__u64 sp = regs->sp;

	size = nearer(size, sp, BPF_CORE_READ(task, mm, start_stack));
	size = nearer(size, sp, clone_top(task->pid));
	size = nearer(size, sp, op_thread_pointer(task, regs));
	/* The stack of the interrupted code may lie just above the signal stack. */
	if (size == limit && sp - task->sas_ss_sp < task->sas_ss_size)
		size = nearer(size, sp, task->sas_ss_sp + task->sas_ss_size);
	if (size == limit)
		size = nearer(size, sp, goroutine_top(regs));
	return size == limit ? constants.usual_stack : size;
}

/* A truncated stack is better than a lost sample, so large ones leave a quarter of the ring free. */
static __always_inline __u32 affordable(const struct op_bpf_ring *ring, enum op_bpf_ring_kind kind,
					__u32 size)
{
	if (size > constants.usual_stack &&
	    ring_used(ring) + size > constants.ring_size[kind] / 4 * 3)
		return constants.usual_stack;
	return size;
}

static __always_inline __u32 page_map_words(__u64 sp, __u32 size)
{
	return (sp % OP_STACK_PAGE + size + 64 * OP_STACK_PAGE - 1) / (64 * OP_STACK_PAGE);
}

/* A copy into the entry that is being written. Its page map is at @map_at, and its bytes follow. */
struct stack_job {
	__u64 sp;
	__u32 size, map_at, bytes_at;
};

/* Returns false after the last page. */
static __always_inline bool copy_page(enum op_bpf_ring_kind kind, const struct stack_job *job,
				      __u32 page)
{
	struct op_bpf_ring *ring = ring_of(kind);

	if (!ring || !job)
		return false;

	struct op_entry *entry = entry_of(ring, kind);
	__u64 end = (page + 1ULL) * OP_STACK_PAGE - job->sp % OP_STACK_PAGE;
	__u64 done = page ? end - OP_STACK_PAGE : 0;
	__u64 size = (end < job->size ? end : job->size) - done;
	__u64 *word = (void *)entry + ((job->map_at + page / 64 * 8) & (OP_BPF_ENTRY_HEAD - 8));

	barrier_var(done);
	barrier_var(size);
	if (done > constants.stack_size || size > OP_STACK_PAGE)
		return false;
	if (page % 64 == 0)
		*word = 0;
	if (bpf_probe_read_user((void *)entry + job->bytes_at % OP_BPF_ENTRY_HEAD + done, size,
				(const void *)(job->sp + done))) {
		*word |= 1ULL << page % 64;
		entry->flags |= OP_ENTRY_ABSENT;
	} else {
		entry->stack_size = done + size;
	}
	return end < job->size;
}

__noinline int copy_sample_page(const struct stack_job *job, __u32 page)
{
	return copy_page(OP_BPF_SAMPLES, job, page);
}

__noinline int copy_switch_page(const struct stack_job *job, __u32 page)
{
	return copy_page(OP_BPF_SWITCHES, job, page);
}

/* The verifier goes through each turn of a loop, so two short loops load sooner than a long one. */
static __always_inline bool copy_group(enum op_bpf_ring_kind kind, const struct stack_job *job,
				       __u32 first)
{
#pragma nounroll
	for (__u32 i = 0; i < PAGES_IN_GROUP; i++)
		if (!(kind == OP_BPF_SAMPLES ? copy_sample_page(job, first + i) :
					       copy_switch_page(job, first + i)))
			return false;
	return true;
}

__noinline int copy_sample_group(const struct stack_job *job, __u32 first)
{
	return copy_group(OP_BPF_SAMPLES, job, first);
}

__noinline int copy_switch_group(const struct stack_job *job, __u32 first)
{
	return copy_group(OP_BPF_SWITCHES, job, first);
}

static __always_inline int copy_groups(enum op_bpf_ring_kind kind, const struct stack_job *job)
{
	for (__u32 page = 0; page <= constants.stack_size / OP_STACK_PAGE + 1;
	     page += PAGES_IN_GROUP)
		if (!(kind == OP_BPF_SAMPLES ? copy_sample_group(job, page) :
					       copy_switch_group(job, page)))
			break;
	return 0;
}

__noinline int copy_sample_stack(const struct stack_job *job)
{
	return copy_groups(OP_BPF_SAMPLES, job);
}

__noinline int copy_switch_stack(const struct stack_job *job)
{
	return copy_groups(OP_BPF_SWITCHES, job);
}

/* A read fails as a whole, so each page has its own. The entry's stack_size ends at the last. */
static __always_inline void copy_stack(enum op_bpf_ring_kind kind, const struct stack_job *job)
{
	if (kind == OP_BPF_SAMPLES)
		copy_sample_stack(job);
	else
		copy_switch_stack(job);
}

#endif

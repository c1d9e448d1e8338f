/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What BPF programs know of arm64. Include native.bpf.h for it. */
#ifndef OP_BPF_ARCH_ARM64_BPF_H
#define OP_BPF_ARCH_ARM64_BPF_H

#include "libop/bpf/kernel.bpf.h"
#include "module/uapi.h"

#define MODE_BITS 0xf /* 0 in user code of either width */
#define MODE_32BIT 0x10
#define SP_OF_32BIT 13
#define LINK_OF_32BIT 14

/* How the kernel's struct pt_regs begins, which is part of its ABI. */
struct op_all_regs {
	__u64 x[31], sp, pc, pstate;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	__u64 regs[31], sp, pc;
};

struct thread_struct___arm64 {
	struct {
		unsigned long tp_value;
	} uw;
};

struct task_struct___arm64 {
	struct thread_struct___arm64 thread;
};

#pragma clang attribute pop

/* All the registers would take half of a program's stack, so this has only the last of them. */
struct op_cpu_regs {
	__u64 all; /* the address of the kernel's struct op_all_regs */
	__u64 x27, x28, fp, link, sp, ip, pstate;
};

/* The context of a sampler, as programs may read it. */
struct bpf_perf_event_data {
	struct op_all_regs regs;
	__u64 sample_period;
};

static __always_inline bool op_in_user_mode(const struct op_cpu_regs *regs)
{
	return !(regs->pstate & MODE_BITS);
}

static __always_inline bool op_is_64bit(const struct op_cpu_regs *regs)
{
	return !(regs->pstate & MODE_32BIT);
}

static __always_inline __u64 op_frame_pointer(const struct op_cpu_regs *regs)
{
	return regs->fp;
}

/* The register in which Go's ABI keeps the goroutine. */
static __always_inline __u64 op_goroutine(const struct op_cpu_regs *regs)
{
	return regs->x28;
}

/* Writes the two registers from OP_R_KEPT on. */
static __always_inline void op_put_kept_regs(__u64 *to, const struct op_cpu_regs *regs)
{
	to[0] = regs->x27;
	to[1] = regs->x28;
}

static __always_inline void op_read_regs(const void *pt_regs, struct op_cpu_regs *regs)
{
	const struct op_all_regs *all = pt_regs;

	regs->all = (__u64)all;
	bpf_probe_read_kernel(&regs->x27, sizeof(*regs) - sizeof(regs->all), &all->x[27]);
	if (!op_is_64bit(regs)) {
		bpf_probe_read_kernel(&regs->sp, sizeof(regs->sp), &all->x[SP_OF_32BIT]);
		regs->sp = (__u32)regs->sp;
	}
}

/* The registers that @task had when it entered the kernel. */
static __always_inline void op_saved_regs(struct task_struct *task, struct op_cpu_regs *regs)
{
	op_read_regs(op_saved_regs_address(task), regs);
}

/* Two of those, more cheaply. */
static __always_inline struct op_place op_saved_place(struct task_struct *task)
{
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task);

	return (struct op_place){ .ip = regs->pc, .sp = regs->sp };
}

/* The kernel saves and restores registers with every kind of interrupt masked. */
static __always_inline bool op_in_entry_code(struct task_struct *task,
					     const struct op_cpu_regs *kernel)
{
	return false;
}

/*
 * C libraries put a thread's control block above its stack. A program sets the register itself, and
 * the kernel saves it only when the thread leaves its CPU, so just after an exec this is stale.
 */
static __always_inline __u64 op_thread_pointer(const struct task_struct *task,
					       const struct op_cpu_regs *regs)
{
	return ((const struct task_struct___arm64 *)task)->thread.uw.tp_value;
}

/* Writes the OP_ENTRY_N_REGS registers of an entry. */
static __always_inline void op_put_regs(__u64 *to, const struct op_cpu_regs *regs)
{
	bpf_probe_read_kernel(to, OP_ENTRY_N_REGS * sizeof(*to), (const void *)regs->all);
	if (!op_is_64bit(regs)) {
		to[30] = (__u32)to[LINK_OF_32BIT];
		to[31] = regs->sp;
	}
}

/* The word that follows the first address of a kernel chain, or 0 for none. */
static __always_inline __u64 op_kernel_link(const struct op_cpu_regs *kernel)
{
	return OP_KERNEL_LINK(kernel->link);
}

struct op_links {
	__u64 v[OP_ENTRY_MAX_LINKS];
};

/* The kernel's own walk stops at a frame that is lower than the last, as a goroutine's stack is. */
__noinline __u32 op_follow_links(__u64 fp, struct op_links *to)
{
	__u64 frame[2] = { fp };
	__u32 n = 0;

	while (to && n < OP_ENTRY_MAX_LINKS && frame[0] &&
	       !bpf_probe_read_user(frame, sizeof(frame), (const void *)frame[0]))
		to->v[n++] = OP_UNSIGNED_LINK(frame[1]);
	return n;
}

/* Writes the return addresses that user frame pointers lead to, and returns their number. */
static __always_inline __u32 op_put_links(void *context, void *to, __u32 max, __u32 marks,
					  const struct op_cpu_regs *regs)
{
	__u32 n = op_follow_links(regs->fp, to);

	return n < max ? n : max;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What BPF programs know of x86-64. Include native.bpf.h for it. */
#ifndef OP_BPF_ARCH_X86_BPF_H
#define OP_BPF_ARCH_X86_BPF_H

#include "libop/bpf/kernel.bpf.h"
#include "module/uapi.h"

#define USER_CS_64 0x33
#define CPU_ENTRY_AREA 0xfffffe0000000000ULL
#define CPU_ENTRY_AREA_SIZE (1ULL << 39)

/* The kernel's struct pt_regs, whose layout is part of its ABI. */
struct op_cpu_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

/* The context of a sampler, as programs may read it. */
struct bpf_perf_event_data {
	struct op_cpu_regs regs;
	__u64 sample_period;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	unsigned long ip, sp;
};

struct desc_struct {
	__u16 base0;
};

struct thread_struct {
	struct desc_struct tls_array[3];
	unsigned long fsbase;
};

struct task_struct___x86 {
	struct thread_struct thread;
};

#pragma clang attribute pop

static __always_inline bool op_in_user_mode(const struct op_cpu_regs *regs)
{
	return regs->cs & 3;
}

static __always_inline bool op_is_64bit(const struct op_cpu_regs *regs)
{
	return (__u16)regs->cs == USER_CS_64;
}

static __always_inline __u64 op_frame_pointer(const struct op_cpu_regs *regs)
{
	return regs->bp;
}

/* The register in which Go's ABI keeps the goroutine. */
static __always_inline __u64 op_goroutine(const struct op_cpu_regs *regs)
{
	return regs->r14;
}

/* Writes the two registers from OP_R_KEPT on. */
static __always_inline void op_put_kept_regs(__u64 *to, const struct op_cpu_regs *regs)
{
	to[0] = regs->r14;
	to[1] = regs->r15;
}

static __always_inline void op_read_regs(const void *pt_regs, struct op_cpu_regs *regs)
{
	bpf_probe_read_kernel(regs, sizeof(*regs), pt_regs);
	if (op_in_user_mode(regs) && !op_is_64bit(regs))
		regs->sp = (__u32)regs->sp;
}

/* The registers that @task had when it entered the kernel. */
static __always_inline void op_saved_regs(struct task_struct *task, struct op_cpu_regs *regs)
{
	op_read_regs((const void *)bpf_task_pt_regs(task), regs);
}

/* Two of those, more cheaply. */
static __always_inline struct op_place op_saved_place(struct task_struct *task)
{
	const struct pt_regs *regs = (const void *)bpf_task_pt_regs(task);

	return (struct op_place){ .ip = regs->ip, .sp = regs->sp };
}

/* An NMI can come while the kernel's entry code has saved or restored half of the registers. */
static __always_inline bool op_in_entry_code(struct task_struct *task,
					     const struct op_cpu_regs *kernel)
{
	__u64 address = (__u64)op_saved_regs_address(task);

	return (__s64)kernel->sp >= 0 || kernel->sp - address <= sizeof(*kernel) ||
	       kernel->sp - CPU_ENTRY_AREA < CPU_ENTRY_AREA_SIZE;
}

/* C libraries put a thread's control block above its stack. */
static __always_inline __u64 op_thread_pointer(const struct task_struct *task,
					       const struct op_cpu_regs *regs)
{
	const struct task_struct___x86 *own = (const void *)task;
	__u64 descriptor;

	if (op_is_64bit(regs))
		return own->thread.fsbase;
	bpf_probe_read_kernel(&descriptor, sizeof(descriptor), &own->thread.tls_array);
	return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
}

/* Writes the OP_ENTRY_N_REGS registers of an entry. */
static __always_inline void op_put_regs(__u64 *to, const struct op_cpu_regs *regs)
{
	__u64 mask = op_is_64bit(regs) ? ~0ULL : ~0U;

	to[0] = regs->ax & mask;
	to[1] = regs->dx & mask;
	to[2] = regs->cx & mask;
	to[3] = regs->bx & mask;
	to[4] = regs->si & mask;
	to[5] = regs->di & mask;
	to[6] = regs->bp & mask;
	to[7] = regs->sp & mask;
	to[8] = regs->r8 & mask;
	to[9] = regs->r9 & mask;
	to[10] = regs->r10 & mask;
	to[11] = regs->r11 & mask;
	to[12] = regs->r12 & mask;
	to[13] = regs->r13 & mask;
	to[14] = regs->r14 & mask;
	to[15] = regs->r15 & mask;
	to[16] = regs->ip & mask;
}

/* No register holds a return address, so none goes into a kernel chain. */
static __always_inline __u64 op_kernel_link(const struct op_cpu_regs *kernel)
{
	return 0;
}

/* Writes the return addresses that user frame pointers lead to, and returns their number. */
static __always_inline __u32 op_put_links(void *context, void *to, __u32 max, __u32 marks,
					  const struct op_cpu_regs *regs)
{
	/* This skips the leaf too. */
	long size = bpf_get_stack(context, to, max * 8, BPF_F_USER_STACK | (marks + 1));

	return size > 0 ? (__u32)size / 8 : 0;
}

#endif

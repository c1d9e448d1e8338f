/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What differs between architectures. Each has a file here, and all of it is safe in any context. */
#ifndef OP_MODULE_ARCH_ARCH_H
#define OP_MODULE_ARCH_ARCH_H

#include <linux/kprobes.h>
#include <linux/ptrace.h>

#include "../uapi.h"

/* These take the user registers of the current task. */
bool op_is_64bit(struct pt_regs *regs);
unsigned long op_user_sp(struct pt_regs *regs);
/* The address of the thread's control block, which C libraries put above its stack. */
unsigned long op_thread_pointer(struct pt_regs *regs);
/* The register in which Go's ABI keeps the goroutine. */
unsigned long op_goroutine(struct pt_regs *regs);
/* Writes the two registers from OP_R_KEPT on. */
void op_put_kept_regs(u64 *to, struct pt_regs *regs);
/* Writes the OP_ENTRY_N_REGS registers of an entry. */
void op_put_regs(u64 *to, struct pt_regs *regs);

/* Whether an NMI at @regs has come while the task's saved registers, or its memory, are changing. */
bool op_nmi_is_untimely(const struct pt_regs *regs);
/* Never waits for a page. Returns the number of bytes that are left uncopied. */
unsigned long op_read_user(void *to, unsigned long from, unsigned long size);

struct op_kernel_chain {
	u64 *addresses;
	u32 n, max;
	u32 room; /* how many words at @addresses may be written to meanwhile; at least @max */
};

/**
 * op_kernel_callers() - add the callers to a @chain that has its first address
 * @regs: those of the code at that address, or NULL if it is a return address on the present stack
 *
 * Return: whether the chain reached its end.
 */
bool op_kernel_callers(struct op_kernel_chain *chain, struct pt_regs *regs);

/* Whether the kernel may yet turn the breakpoint of @probe into a jump. */
bool op_kprobe_awaits_jump(const struct kprobe *probe);

static inline bool op_chain_add(struct op_kernel_chain *chain, u64 address)
{
	if (chain->n == chain->max)
		return false;
	chain->addresses[chain->n++] = address;
	return true;
}

#endif

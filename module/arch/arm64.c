// SPDX-License-Identifier: GPL-2.0-or-later
#include "arch.h"

#include <linux/stacktrace.h>
#include <linux/uaccess.h>

/* The most frames from here to the code that was sampled or probed. */
#define OP_OWN_FRAMES 32

bool op_is_64bit(struct pt_regs *regs)
{
	return !compat_user_mode(regs);
}

unsigned long op_user_sp(struct pt_regs *regs)
{
	return op_is_64bit(regs) ? regs->sp : (u32)regs->compat_sp;
}

/* A program sets the register itself, so the kernel's copy may be stale. */
unsigned long op_thread_pointer(struct pt_regs *regs)
{
	return op_is_64bit(regs) ? read_sysreg(tpidr_el0) : current->thread.uw.tp_value;
}

unsigned long op_goroutine(struct pt_regs *regs)
{
	return regs->regs[28];
}

void op_put_kept_regs(u64 *to, struct pt_regs *regs)
{
	to[0] = regs->regs[27];
	to[1] = regs->regs[28];
}

void op_put_regs(u64 *to, struct pt_regs *regs)
{
	memcpy(to, regs->regs, sizeof(regs->regs));
	to[30] = op_is_64bit(regs) ? regs->regs[30] : (u32)regs->compat_lr;
	to[31] = op_user_sp(regs);
	to[32] = regs->pc;
}

/* The entry code masks NMIs. But in a switch, the next task's memory is there before it runs. */
bool op_nmi_is_untimely(const struct pt_regs *regs)
{
	return !system_uses_ttbr0_pan() &&
	       (read_sysreg(ttbr0_el1) ^ virt_to_phys(current->mm->pgd)) & GENMASK(47, 6);
}

/* The kernel's own function for this reads all or nothing. */
unsigned long op_read_user(void *to, unsigned long from, unsigned long size)
{
	const void __user *source = (const void __user *)untagged_addr(from);

	if (!access_ok(source, size))
		return size;
	pagefault_disable();
	size = raw_copy_from_user(to, source, size);
	pagefault_enable();
	return size;
}

/*
 * Modules can ask only for the whole of the present stack, which passes through the address that the
 * chain begins with. The kernel does not say whether it gave up: readers see that from the last.
 */
bool op_kernel_callers(struct op_kernel_chain *chain, struct pt_regs *regs)
{
	unsigned long *found = (unsigned long *)chain->addresses + chain->n;
	u32 most = min(chain->room, chain->max + OP_OWN_FRAMES) - chain->n;
	u32 n = stack_trace_save(found, most, 0), at = 0;
	u64 link = regs ? OP_KERNEL_LINK(regs->regs[30]) : 0;

	while (at < n && found[at] != chain->addresses[0])
		at++;
	if (at == n || (link && !op_chain_add(chain, link)))
		return false;
	while (++at < n)
		if (!op_chain_add(chain, found[at]))
			return false;
	return n < most;
}

/* Kprobes stay breakpoints here, and their handlers may take raw locks. */
bool op_kprobe_awaits_jump(const struct kprobe *probe)
{
	return false;
}

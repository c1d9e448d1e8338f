// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel patches its code by way of a breakpoint. QEMU 7.2 may go on running its translation
 * of that breakpoint after another CPU has replaced it, and the guest then hangs or dies of
 * "Oops: int3". Writing to the place makes QEMU translate it again.
 */
#include <linux/ftrace.h>
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/version.h>

#include <asm/text-patching.h>

static void set_cr0(unsigned long value)
{
	asm volatile("mov %0, %%cr0" : : "r"(value) : "memory");
}

static bool refresh(const struct pt_regs *trap)
{
	u8 *code = (u8 *)trap->ip - INT3_INSN_SIZE;
	unsigned long cr0 = read_cr0();

	if (user_mode((struct pt_regs *)trap) || READ_ONCE(*code) == INT3_INSN_OPCODE)
		return false;
	set_cr0(cr0 & ~X86_CR0_WP);
	asm volatile("lock orb $0, %0" : "+m"(*code));
	set_cr0(cr0);
	return true;
}

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)

/* This handler tries the instruction again by itself, for ever, and no notifier is asked. */
static void on_trap(unsigned long ip, unsigned long from, struct ftrace_ops *ops,
		    struct ftrace_regs *regs)
{
	refresh((struct pt_regs *)ftrace_get_regs(regs)->di);
}

static int __init retrap_init(void)
{
	static struct ftrace_ops ops = { .func = on_trap, .flags = FTRACE_OPS_FL_SAVE_REGS };
	static unsigned char name[] = "kprobe_int3_handler";

	return ftrace_set_filter(&ops, name, sizeof(name) - 1, 0) ?: register_ftrace_function(&ops);
}

#else

static int on_trap(struct notifier_block *block, unsigned long why, void *data)
{
	struct pt_regs *trap = ((struct die_args *)data)->regs;

	if (why != DIE_INT3 || !refresh(trap))
		return NOTIFY_DONE;
	trap->ip -= INT3_INSN_SIZE;
	return NOTIFY_STOP;
}

static int __init retrap_init(void)
{
	static struct notifier_block notifier = { .notifier_call = on_trap };

	return register_die_notifier(&notifier);
}

#endif

module_init(retrap_init);
MODULE_DESCRIPTION("Works round stale translations in QEMU");
MODULE_LICENSE("GPL");

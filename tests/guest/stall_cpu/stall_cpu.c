// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A kernel module for tests. While it is loaded, CPU 0 stands still for about half of the time, as
 * when a busy host does not run it: the clock goes on, and the CPU takes no interrupts.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#define STALL_MS 20

static void stall_again(struct work_struct *work);
static DECLARE_DELAYED_WORK(stall_work, stall_again);

static void stall(void *unused)
{
	mdelay(STALL_MS);
}

/* This runs on CPU 1, so that the stall falls on whichever task CPU 0 is running. */
static void stall_again(struct work_struct *work)
{
	smp_call_function_single(0, stall, NULL, true);
	schedule_delayed_work_on(1, &stall_work, msecs_to_jiffies(STALL_MS));
}

static int __init stall_cpu_init(void)
{
	schedule_delayed_work_on(1, &stall_work, 0);
	return 0;
}

static void __exit stall_cpu_exit(void)
{
	cancel_delayed_work_sync(&stall_work);
}

module_init(stall_cpu_init);
module_exit(stall_cpu_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Stalls CPU 0 again and again");

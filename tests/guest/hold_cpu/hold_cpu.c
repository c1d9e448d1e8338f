// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A kernel module for tests. It holds a CPU half-way through coming online, until 0 is written to
 * the parameter "hold". At that point perf accepts events for the CPU, but the CPU is not running.
 */
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/module.h>

static bool hold = true;
module_param(hold, bool, 0644);

static int hotplug_state;

static int prepare_cpu(unsigned int cpu)
{
	while (READ_ONCE(hold))
		msleep(10);
	return 0;
}

static int __init hold_cpu_init(void)
{
	hotplug_state =
		cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "hold_cpu", prepare_cpu, NULL);
	return min(hotplug_state, 0);
}

static void __exit hold_cpu_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
}

module_init(hold_cpu_init);
module_exit(hold_cpu_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Holds a CPU half-way through coming online");

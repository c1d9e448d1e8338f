// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads and unloads the driver. */
#include <linux/module.h>

#include "counters.h"
#include "device.h"
#include "sysctl.h"

static int __init op_init(void)
{
	int err;

	op_counters_detect();
	err = op_sysctl_init();
	if (err)
		return err;
	err = op_device_init();
	if (err)
		op_sysctl_exit();
	return err;
}

/* An open device holds a reference to the module, so no run is under way here. */
static void __exit op_exit(void)
{
	op_device_exit();
	op_sysctl_exit();
}

module_init(op_init);
module_exit(op_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("Sampling driver of the oprof profiler");
MODULE_INFO(interface, __stringify(OP_DRIVER_VERSION));

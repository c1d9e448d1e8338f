// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/driver/driver.h"

#include "module/uapi.h"

bool op_driver_loaded(void)
{
	return !access("/proc/sys/" OP_SYSCTL_DIR, F_OK);
}

struct op_error *op_driver_check(void)
{
	return op_error_new(ENODEV, "load it with 'opcontrol --init'", "the driver is not loaded");
}

struct op_error *op_driver_load(void)
{
	return op_error_new(ENOENT, NULL, "this kernel has no oprofile.ko");
}

struct op_error *op_driver_unload(void)
{
	return NULL;
}

struct op_error *op_driver_configure(const struct op_settings *settings, uint32_t given,
				     const struct op_event *events, uint32_t n_events)
{
	return NULL;
}

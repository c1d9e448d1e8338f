/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads, unloads and configures oprofile.ko for the commands. oprofiled sets the sysctls itself
 * when it starts.
 */
#ifndef OP_DRIVER_DRIVER_H
#define OP_DRIVER_DRIVER_H

#include "libop/driver/config.h"

bool op_driver_loaded(void);
/* Fails with ENODEV if the driver is not loaded, and with EPROTO if it has another version. */
op_must_check struct op_error *op_driver_check(void);
/* Runs modprobe, unless the driver is loaded. Fails with ENOENT if this kernel has none. */
op_must_check struct op_error *op_driver_load(void);
/* Succeeds if the driver is not loaded. Fails with EBUSY while a daemon uses it. */
op_must_check struct op_error *op_driver_unload(void);

enum op_driver_option {
	OP_DRIVER_BUFFER_SIZE = OP_SETTING_BIT(OP_SETTING_BUFSIZE),
	OP_DRIVER_NOTE_SIZE = OP_SETTING_BIT(OP_SETTING_NOTESIZE),
	OP_DRIVER_WATERSHED = OP_SETTING_BIT(OP_SETTING_WATERMARK),
	OP_DRIVER_DEPTH = OP_SETTING_BIT(OP_SETTING_DEPTH),
	OP_DRIVER_STACK_SIZE = OP_SETTING_BIT(OP_SETTING_STACK_SIZE),
	OP_DRIVER_FREQUENCY = OP_SETTING_BIT(OP_SETTING_TIMER_RATE),
	OP_DRIVER_EVENTS = OP_SETTING_BIT(OP_SETTING_COUNTERS),
};

/**
 * op_driver_configure() - pass on the options that the user has just given to opcontrol
 * @given: enum op_driver_option
 * @events: what @settings->events resolve to; used only with events or a frequency in @given
 *
 * They replace what was set by hand in the sysctls; all else set by hand stays in force.
 * Does nothing if the driver is not loaded. A value that it would refuse changes nothing.
 */
op_must_check struct op_error *op_driver_configure(const struct op_settings *settings,
						   uint32_t given, const struct op_event *events,
						   uint32_t n_events);

#endif

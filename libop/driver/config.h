/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The driver's sysctls as one structure, and its conversion from and to settings and events. */
#ifndef OP_DRIVER_CONFIG_H
#define OP_DRIVER_CONFIG_H

#include "libop/base/error.h"
#include "libop/settings/settings.h"
#include "module/uapi.h"

#define OP_SYSCTL_PATH "/proc/sys/" OP_SYSCTL_DIR
#define OP_SETTING_BIT(setting) (1U << (setting))
#define OP_ALL_SETTINGS ((OP_SETTING_BIT(OP_N_SETTINGS) - 1) | OP_SETTING_BIT(OP_SETTING_COUNTERS))

struct op_driver_config {
	uint32_t settings[OP_N_SETTINGS];
	uint32_t counters[OP_N_COUNTERS][OP_N_COUNTER_FIELDS];
	uint32_t by_hand; /* the OP_SETTING_BIT()s of sysctls that the user wrote directly */
};

op_must_check struct op_error *op_driver_config_read(struct op_driver_config *config);
/* Writes the sysctls in which @wanted differs from @old, their present values. */
op_must_check struct op_error *op_driver_config_write(const struct op_driver_config *old,
						      const struct op_driver_config *wanted);

/**
 * op_driver_config_set() - put settings and events into @config
 * @which: the OP_SETTING_BIT()s to replace; they no longer count as set by hand
 * @clamped: told of a value that was brought into the driver's range; if NULL, that is an error
 */
op_must_check struct op_error *op_driver_config_set(struct op_driver_config *config, uint32_t which,
						    const struct op_settings *settings,
						    const struct op_event *events,
						    uint32_t n_events,
						    const struct op_notices *clamped);

/**
 * op_driver_config_events() - what the driver will sample with @config
 * @events: the sampled ones are replaced; the others, like OFF_CPU, follow them
 * @event_of: receives the index in @events of each counter in use
 */
op_must_check struct op_error *op_driver_config_events(const struct op_driver_config *config,
						       struct op_event *events, uint32_t *n_events,
						       uint32_t event_of[OP_N_COUNTERS]);

#endif

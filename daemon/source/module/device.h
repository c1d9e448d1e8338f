/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sets the driver's sysctls and opens its devices, which starts a run. */
#ifndef OP_DAEMON_SOURCE_MODULE_DEVICE_H
#define OP_DAEMON_SOURCE_MODULE_DEVICE_H

#include "daemon/source/module/parse.h"
#include "daemon/source/source.h"
#include "libop/driver/config.h"

struct op_module_device {
	int hash_map, notes, samples;
	const struct op_hash_map *map;
	struct op_entry_events events;
};

#define OP_MODULE_DEVICE_INIT \
	((struct op_module_device){ .hash_map = -1, .notes = -1, .samples = -1 })

/* Updates @config with the sysctls that were set by hand. Close @device even if this fails. */
op_must_check struct op_error *op_module_device_open(struct op_module_device *device,
						     struct op_source_config *config);
/* The slots of each CPU's buffer of samples, or 0 for as many as the sysctl bufsize says. */
uint32_t op_module_sample_slots(const struct op_source_config *config,
				const struct op_driver_config *sysctls, uint32_t n_cpus);
/* Installs all of the probes, as one bundle. */
op_must_check struct op_error *op_module_device_probe(struct op_module_device *device,
						      const struct op_source_config *config);
/* The error for a driver that has no OP_IOC_RECIPE. */
op_must_check struct op_error *op_module_lacks_recipes(void);
void op_module_device_close(struct op_module_device *device);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the control group of a systemd unit. systemd names the group after the unit, so this asks
 * the file system, and needs neither D-Bus nor any privilege.
 */
#ifndef OP_BASE_SYSTEMD_H
#define OP_BASE_SYSTEMD_H

#include "libop/base/error.h"

/**
 * op_systemd_find_unit() - find a running unit in the hierarchy that is mounted at @root
 * @name: as systemctl takes it, or an alias; a template stands for the slice of its instances
 * @notices: is told if the unit is not one of the system's
 * @dir: receives the directory of its control group, to free()
 *
 * The system's units come first, then the caller's own, then other users', then any others.
 */
op_must_check struct op_error *op_systemd_find_unit(const char *root, const char *name,
						    const struct op_notices *notices, char **dir);

#endif

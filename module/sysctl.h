/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files under /proc/sys/dev/oprofile, and the settings that they hold. */
#ifndef OP_MODULE_SYSCTL_H
#define OP_MODULE_SYSCTL_H

#include "state.h"

int op_sysctl_init(void);
void op_sysctl_exit(void);
/* Copies the current settings, for a run that is about to start. */
void op_sysctl_snapshot(struct op_run_config *config);

#endif

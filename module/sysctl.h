/* SPDX-License-Identifier: GPL-2.0-or-later */
/* /proc/sys/dev/oprofile. */
#ifndef OP_MODULE_SYSCTL_H
#define OP_MODULE_SYSCTL_H

#include "state.h"

int op_sysctl_init(void);
void op_sysctl_exit(void);
void op_sysctl_snapshot(struct op_run_config *config);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Installs and removes the probes of a run. A bundle is installed whole or not at all. */
#ifndef OP_MODULE_PROBES_H
#define OP_MODULE_PROBES_H

#include "uapi.h"

/* Implements OP_IOC_PROBES. The caller holds op_run_lock. */
int op_probes_install(struct op_probe_request __user *argument);
/* On return, no handler is running. The caller holds op_run_lock. */
void op_probes_remove(void);
/* Returns the number of hits that the kernel has missed in this run. Takes op_run_lock. */
u64 op_probes_missed(void);

#endif

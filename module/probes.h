/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The probes of a run: a whole bundle, or none. */
#ifndef OP_MODULE_PROBES_H
#define OP_MODULE_PROBES_H

#include "uapi.h"

/* OP_IOC_PROBES. Under op_run_lock, as is the next. */
int op_probes_install(struct op_probe_request __user *argument);
/* On return, no handler is running. */
void op_probes_remove(void);
/* The hits of this run that the kernel has passed over. Takes op_run_lock. */
u64 op_probes_missed(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Probe points in programs and libraries. An exit is a plain uprobe on the instruction that leaves
 * the function, so no return address is ever changed.
 */
#ifndef OP_MODULE_PROBE_USER_H
#define OP_MODULE_PROBE_USER_H

#include "bundle.h"

/* On failure, @fault names the entry that failed, and the caller must remove the others. */
int op_user_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault);
/* May also be called when nothing is installed. */
void op_user_probes_remove(void);

#endif

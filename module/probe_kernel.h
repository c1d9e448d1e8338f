/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Probe points in the kernel: a kprobe for an entry, and a kretprobe for an exit. */
#ifndef OP_MODULE_PROBE_KERNEL_H
#define OP_MODULE_PROBE_KERNEL_H

#include "bundle.h"

/* On failure, @fault names the entry that failed, and the caller must remove the others. */
int op_kernel_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault);
/* May also be called when nothing is installed. */
void op_kernel_probes_remove(void);
/* Returns the number of hits that the kernel has missed since the last call. */
u64 op_kernel_probes_missed(void);

#endif

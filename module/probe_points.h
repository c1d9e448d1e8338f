/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two kinds of probe share. Only one bundle is installed at a time. */
#ifndef OP_MODULE_PROBE_POINTS_H
#define OP_MODULE_PROBE_POINTS_H

#include <linux/ptrace.h>

#include "bundle.h"

/* Whether breakpoints belong in this address space. */
bool op_probe_wants_mm(struct mm_struct *mm);
/* The current task has reached a point. Any context. */
void op_probe_hit(struct pt_regs *regs, u32 id, u32 flags);

/*
 * Each installs the points of its kind, and sets @fault for the one that fails. What is installed
 * by then is for the matching removal to undo, which may also be called with nothing installed.
 */
int op_kernel_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault);
void op_kernel_probes_remove(void);
int op_user_probes_install(const struct op_bundle *bundle, struct op_bundle_fault *fault);
void op_user_probes_remove(void);

/* The hits that the kernel has passed over since the last call. */
u64 op_kernel_probes_missed(void);

#endif

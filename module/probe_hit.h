/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decides which probe hits are wanted, and records them, for kprobes and uprobes alike. */
#ifndef OP_MODULE_PROBE_HIT_H
#define OP_MODULE_PROBE_HIT_H

#include <linux/path.h>
#include <linux/ptrace.h>

/* Set when a bundle is installed. Only one bundle is installed at a time. */
struct op_probe_state {
	struct path application; /* the only executable to fire in; empty for all */
	pid_t reader; /* is never probed, or reading hits would make more of them */
	bool armed; /* all points are in place */
	atomic64_t gaps; /* changes whenever a hit goes unrecorded */
};

extern struct op_probe_state op_probe_state;

/* Whether breakpoints belong in this address space. */
bool op_probe_wants_mm(struct mm_struct *mm);
/* Records that the current task has reached the point @id. Safe in any context. */
void op_probe_hit(struct pt_regs *regs, u32 id, u32 flags);

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds sleepers in /proc, for when BPF cannot be used. It shows no kernel addresses and only some
 * registers, and does not tell a thread that waits for a CPU from one that runs.
 */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_PROC_H
#define OP_DAEMON_SOURCE_SLEEPERS_PROC_H

#include "daemon/source/sleepers/sleeper.h"
#include "libop/base/ids.h"

/* Adds the sleepers among @tids to @found, without their registers. */
op_must_check struct op_error *op_proc_find_sleepers(const struct op_ids *tids,
						     struct op_sleepers *found);
/* Reads the registers of such a sleeper. This needs the permission to trace it, and may block. */
bool op_proc_read_regs(struct op_sleeper *sleeper);
/*
 * Whether a sleeper that was found in either way still seems to be in the same wait. One that
 * waited for a CPU may be on it by now, which only the record of its switch in tells.
 */
bool op_proc_still_waits(const struct op_sleeper *sleeper);

#endif
